// Implements storage.h: a folder of Emscripten's file system that lives in IndexedDB. Link with --js-library.
//
// A file is a list of extents, of which later ones cover earlier ones, so writing never has to read. Kept extents stay
// in memory and lie in the store "heads". The others lie in "bodies", and are brought in and dropped as needed.
// The store "files" has each file's path, size and list. A transaction lists only extents that it or an earlier one
// stored, and files go in the order of their changes, so a page may close at any moment.
mergeInto(LibraryManager.library, {
    $haulStorage__deps: ['$FS', '$MEMFS', '$haulFetch'],
    $haulStorage: {
        EXTENT: 512 << 10,
        BATCH: 4 << 20, // of one transaction, whose copying the page has to wait for
        READ_AHEAD: 16, // extents
        MOST_UNREAD: 16 << 20,
        MOST_UNWRITTEN: 16 << 20,
        MOST_RESIDENT: 32 << 20,
        UNREAD_FOR_MS: 10000,
        volumes: {},
        turns: [],
        lastTurn: 0,
        loads: [],
        loading: 0,
        unread: 0,
        resident: null, // the extents that may be dropped, least recently used first
        residentBytes: 0,
        timer: 0,

        newKey: function () {
            return crypto.getRandomValues(new Uint32Array(3)).join('-');
        },

        answer: function (request) {
            return new Promise((resolve, reject) => {
                request.oncomplete = request.onsuccess = () => resolve(request.result);
                request.onabort = request.onerror = reject;
            });
        },

        // Turns

        turnAfter: function (promise) {
            const turn = { number: ++haulStorage.lastTurn };
            haulStorage.turns.push(turn);
            promise.then(() => { turn.hasCome = true; });
            return turn.number;
        },

        // Memory

        use: function (extent, isUnread) {
            haulStorage.unread += (isUnread - !!extent.isUnread) * extent.size;
            extent.isUnread = isUnread;
            if (haulStorage.resident.delete(extent))
                haulStorage.resident.add(extent);
        },

        drop: function (extent) {
            haulStorage.use(extent, false);
            if (haulStorage.resident.delete(extent))
                haulStorage.residentBytes -= extent.size;
            extent.data = null;
        },

        makeDroppable: function (extent) {
            haulStorage.resident.add(extent);
            haulStorage.residentBytes += extent.size;
            haulStorage.trim();
        },

        trim: function () {
            for (const extent of haulStorage.resident) {
                if (haulStorage.residentBytes <= haulStorage.MOST_RESIDENT)
                    break;
                if (!extent.isUnread)
                    haulStorage.drop(extent);
            }
        },

        // Whoever called for them has gone.
        forgetUnread: function () {
            [...haulStorage.resident].forEach(extent => haulStorage.use(extent, false));
            haulStorage.trim();
        },

        // Reading

        load: async function (node, extent) {
            haulStorage.loading += extent.size;
            let data;
            try {
                const bodies = node.volume.database.transaction('bodies').objectStore('bodies');
                data = await haulStorage.answer(bodies.get([node.key, extent.key]));
            } catch (error) {}
            haulStorage.loading -= extent.size;
            extent.turn = 0;
            // What another page or the browser has removed reads as zeros, which the cache's checksums notice.
            if (!data || data.length != extent.size) {
                node.extents = node.extents.filter(other => other != extent);
                return;
            }
            extent.data = data;
            haulStorage.use(extent, true);
            haulStorage.makeDroppable(extent);
            clearTimeout(haulStorage.timer);
            haulStorage.timer = setTimeout(haulStorage.forgetUnread, haulStorage.UNREAD_FOR_MS);
        },

        startLoads: function (isIdle) {
            while (haulStorage.loads.length &&
                   haulStorage.loading + (isIdle ? 0 : haulStorage.unread) < haulStorage.MOST_UNREAD)
                haulStorage.loads.shift()();
        },

        callFor: function (node, extent) {
            if (!extent.data && !extent.turn) {
                extent.turn = haulStorage.turnAfter(new Promise(
                    resolve => haulStorage.loads.push(() => resolve(haulStorage.load(node, extent)))));
            }
            return extent.turn || 0;
        },

        overlaps: function (extent, at, size) {
            return extent.at < at + size && at < extent.at + extent.size;
        },

        read: function (stream, buffer, offset, size, at) {
            const node = stream.node;
            size = Math.max(Math.min(size, node.usedBytes - at), 0);
            const needed = node.extents.filter(extent => haulStorage.overlaps(extent, at, size));
            if (needed.some(extent => !extent.data))
                throw new FS.ErrnoError({{{ cDefine('EAGAIN') }}});
            if (!needed.some(extent => extent.at <= at && at + size <= extent.at + extent.size))
                buffer.fill(0, offset, offset + size);
            for (const extent of needed) {
                const from = Math.max(at, extent.at), to = Math.min(at + size, extent.at + extent.size);
                buffer.set(extent.data.subarray(from - extent.at, to - extent.at), offset + from - at);
                haulStorage.use(extent, false);
            }
            return size;
        },

        // Writing

        check: function (volume) {
            if (volume.failure)
                throw new FS.ErrnoError(volume.failure);
        },

        write: function (stream, buffer, offset, size, at) {
            const node = stream.node;
            haulStorage.check(node.volume);
            if (!size)
                return 0;
            let last = node.extents[node.extents.length - 1];
            if (!last || last.isStored || !last.at || last.at + last.size != at ||
                last.size + size > haulStorage.EXTENT) {
                const isCovered = extent => at <= extent.at && extent.at + extent.size <= at + size;
                for (const extent of node.extents.filter(isCovered))
                    haulStorage.discard(node, extent);
                last = { key: haulStorage.newKey(), at, size: 0, data: new Uint8Array(size) };
                node.extents = [...node.extents.filter(extent => !isCovered(extent)), last];
            } else if (last.size + size > last.data.length) {
                const grown = new Uint8Array(Math.min(4 * (last.size + size), haulStorage.EXTENT));
                grown.set(last.data);
                last.data = grown;
            }
            last.data.set(buffer.subarray(offset, offset + size), last.size);
            last.size += size;
            node.usedBytes = Math.max(node.usedBytes, at + size);
            node.volume.unwritten += size;
            haulStorage.touch(node);
            return size;
        },

        discard: function (node, extent) {
            if (extent.isStored)
                node.discarded.push(extent.key);
            else
                node.volume.unwritten -= extent.size;
            haulStorage.drop(extent);
        },

        touch: function (node) {
            node.timestamp = Date.now();
            haulStorage.change(node);
        },

        change: function (node) {
            const volume = node.volume;
            volume.changed.add(node);
            volume.writing = volume.writing || haulStorage.writeAll(volume);
            if (volume.unwritten > haulStorage.MOST_UNWRITTEN)
                haulFetch.gate = volume.writing;
        },

        // Gives what other pages need to know, and the bytes that it put.
        putFile: function (transaction, node, room) {
            const [files, heads, bodies] = ['files', 'heads', 'bodies'].map(name => transaction.objectStore(name));
            const key = node.key, volume = node.volume;
            const removed = node.isGone ? [IDBKeyRange.bound([key], [key, []])]
                                        : node.discarded.splice(0).map(old => [key, old]);
            removed.forEach(range => [heads, bodies].forEach(store => store.delete(range)));
            if (node.isGone) {
                files.delete(key);
                return { file: { key }, put: [] };
            }
            const put = [];
            let size = node.usedBytes;
            for (const extent of node.extents.filter(extent => !extent.isStored)) {
                if (room <= 0) {
                    size = Math.min(size, extent.at);
                    continue;
                }
                if (extent.data.length > extent.size)
                    extent.data = extent.data.slice(0, extent.size);
                extent.isStored = true;
                extent.isKept = !extent.at || /\.(rec|pin)$/.test(node.name);
                if (extent.isKept)
                    heads.put({ key: extent.key, data: extent.data }, [key, extent.key]);
                else
                    bodies.put(extent.data, [key, extent.key]);
                put.push(extent);
                room -= extent.size;
                volume.unwritten -= extent.size;
            }
            const extents = node.extents.filter(extent => extent.isStored)
                .map(({ key, at, size, isKept }) => ({ key, at, size, isKept, isStored: true }));
            const file = { key, path: FS.getPath(node), namedAt: node.namedAt, time: node.timestamp, size, extents };
            files.put(file, key);
            return { file, put };
        },

        writeBatch: async function (volume) {
            const transaction = volume.database.transaction(['files', 'heads', 'bodies'], 'readwrite');
            const files = [], put = [];
            let room = haulStorage.BATCH;
            for (const node of volume.changed) {
                if (node.isGone || !volume.failure) {
                    const done = haulStorage.putFile(transaction, node, room);
                    files.push(done.file);
                    put.push(...done.put);
                    room = done.put.reduce((left, extent) => left - extent.size, room - haulStorage.BATCH / 128);
                }
                if (volume.failure || node.extents.every(extent => extent.isStored))
                    volume.changed.delete(node);
                if (room <= 0)
                    break;
            }
            await haulStorage.answer(transaction);
            put.filter(extent => !extent.isKept && extent.data).forEach(haulStorage.makeDroppable);
            const kept = new Map(put.filter(extent => extent.isKept).map(extent => [extent.key, extent.data]));
            volume.channel.postMessage({ files, kept });
        },

        writeAll: async function (volume) {
            await volume.opening;
            // A moment's wait lets small writes share an extent.
            await new Promise(resolve => setTimeout(resolve, 10));
            while (volume.changed.size) {
                try {
                    await haulStorage.writeBatch(volume);
                } catch (error) {
                    if (volume.failure)
                        volume.changed.clear();
                    volume.failure = volume.failure || {{{ cDefine('ENOSPC') }}};
                }
                volume.waiters = volume.waiters.filter(isStillWaiting => isStillWaiting());
            }
            volume.writing = null;
        },

        // Names

        // An open file can still be read when its name is gone.
        release: function (node) {
            if (!node.hasLostName || node.users || node.isGone)
                return;
            node.extents.splice(0).forEach(extent => haulStorage.discard(node, extent));
            node.isGone = true;
            node.volume.files.delete(node.key);
            // After the file that has replaced it.
            node.volume.changed.delete(node);
            haulStorage.change(node);
        },

        unlink: function (parent, name) {
            const node = parent.contents[name];
            MEMFS.node_ops.unlink(parent, name);
            FS.hashRemoveNode(node);
            node.hasLostName = true;
            node.namedAt = 0;
            haulStorage.release(node);
        },

        rename: function (node, parent, name) {
            const replaced = parent.contents[name];
            node.namedAt = Math.max(Date.now(), replaced ? replaced.namedAt + 1 : 0);
            haulStorage.change(node);
            if (replaced)
                haulStorage.unlink(parent, name);
            MEMFS.node_ops.rename(node, parent, name);
        },

        createNode: function (volume, parent, name, mode) {
            const node = MEMFS.createNode(parent, name, mode, 0);
            node.volume = volume;
            if (FS.isDir(mode)) {
                node.node_ops = Object.assign({}, node.node_ops, {
                    mknod: (...given) => haulStorage.createNode(volume, ...given),
                    rename: haulStorage.rename,
                    unlink: haulStorage.unlink
                });
                return node;
            }
            // MEMFS counts holes too, and in blocks of another size than POSIX's.
            node.node_ops = Object.assign({}, node.node_ops, {
                getattr: () => Object.assign(MEMFS.node_ops.getattr(node), {
                    blocks: Math.ceil(node.extents.reduce((sum, extent) => sum + extent.size, 0) / 512)
                })
            });
            node.stream_ops = {
                llseek: MEMFS.stream_ops.llseek,
                read: haulStorage.read,
                write: haulStorage.write,
                fsync: () => -volume.failure,
                open: () => { node.users++; },
                close: () => { node.users--; haulStorage.release(node); }
            };
            Object.assign(node, { key: haulStorage.newKey(), extents: [], discarded: [], users: 0, namedAt: Date.now() });
            volume.files.set(node.key, node);
            return node;
        },

        // What is in the database, or what another page has just put there.
        adopt: function (volume, { files, kept }) {
            for (const file of files) {
                let node = volume.files.get(file.key);
                if (node && (node.hasLostName || (file.path && volume.changed.has(node))))
                    continue;
                if (!file.path) {
                    if (node)
                        FS.unlink(FS.getPath(node));
                    continue;
                }
                const rival = FS.analyzePath(file.path).object, folder = PATH.dirname(file.path);
                const loses = rival && rival != node &&
                              (rival.namedAt > file.namedAt || (rival.namedAt == file.namedAt && rival.key > file.key));
                if (!node) {
                    FS.mkdirTree(folder);
                    node = FS.create(`${folder}/${file.key}`);
                    volume.files.delete(node.key);
                    volume.files.set(node.key = file.key, node);
                }
                const known = new Map(node.extents.map(extent => [extent.key, extent]));
                node.extents = file.extents
                    .map(extent => known.get(extent.key) || Object.assign(extent, { data: kept.get(extent.key) }))
                    .filter(extent => extent.data || !extent.isKept);
                if (loses || !file.namedAt) {
                    FS.unlink(FS.getPath(node));
                    continue;
                }
                if (rival && rival != node)
                    FS.unlink(file.path);
                FS.hashRemoveNode(node);
                MEMFS.node_ops.rename(node, node.parent, PATH.basename(file.path));
                FS.hashAddNode(node);
                Object.assign(node, { namedAt: file.namedAt, timestamp: file.time, usedBytes: file.size });
            }
        },

        open: async function (volume, name) {
            const request = indexedDB.open(name, 1);
            request.onupgradeneeded = () =>
                ['files', 'heads', 'bodies'].forEach(store => request.result.createObjectStore(store));
            const database = volume.database = await haulStorage.answer(request);
            database.onversionchange = () => database.close();
            volume.channel = new BroadcastChannel(name);
            volume.channel.onmessage = message => volume.opening.then(() => haulStorage.adopt(volume, message.data));
            const transaction = database.transaction(['files', 'heads']);
            const [files, heads] = await Promise.all(
                ['files', 'heads'].map(store => haulStorage.answer(transaction.objectStore(store).getAll())));
            const kept = new Map(heads.map(head => [head.key, head.data]));
            for (let first = 0; first < files.length; first += 256) {
                haulStorage.adopt(volume, { files: files.slice(first, first + 256), kept });
                if (first + 256 < files.length)
                    await new Promise(resolve => setTimeout(resolve));
            }
        }
    },

    haul__os_storage_mount__deps: ['$haulStorage', '$PATH'],
    haul__os_storage_mount: function (folder, out, capacity) {
        // Out of the way of the program's own files.
        const name = `haul:${UTF8ToString(folder)}`, path = `/home/${encodeURIComponent(name)}`;
        stringToUTF8(path, out, capacity);
        if (haulStorage.volumes[name])
            return out;
        const volume = haulStorage.volumes[name] =
            { files: new Map(), changed: new Set(), waiters: [], unwritten: 0, failure: 0 };
        haulStorage.resident = haulStorage.resident || new Set();
        haulFetch.hasOwnCache = true;
        FS.mkdirTree(path);
        FS.mount({ mount: () => haulStorage.createNode(volume, null, '/', {{{ cDefine('S_IFDIR') }}} | 511) }, {}, path);
        volume.opening = haulStorage.open(volume, name)
            .catch(() => { volume.failure = {{{ cDefine('EACCES') }}}; })
            .then(() => { volume.turn = 0; });
        volume.turn = haulStorage.turnAfter(volume.opening);
        return out;
    },

    haul__os_await_folders__deps: ['$haulStorage'],
    haul__os_await_folders: function () {
        return Math.max(0, ...Object.values(haulStorage.volumes).map(volume => volume.turn));
    },

    haul__web_await_bytes__deps: ['$haulStorage'],
    haul__web_await_bytes: function (path, at, size) {
        let node, turn = 0;
        try {
            node = FS.lookupPath(UTF8ToString(path)).node;
        } catch (error) {
            return 0;
        }
        node.extents.forEach((extent, i, extents) => {
            if (!haulStorage.overlaps(extent, at, size) || extent.isKept)
                return;
            if (extent.data)
                return extent.isStored && haulStorage.use(extent, true);
            const isInOrder = !extent.turn && i && extents[i - 1].data && !extents[i - 1].isKept;
            turn = Math.max(turn, haulStorage.callFor(node, extent));
            if (isInOrder)
                extents.slice(i, i + haulStorage.READ_AHEAD).forEach(next => haulStorage.callFor(node, next));
        });
        haulStorage.startLoads(false);
        return turn;
    },

    haul__os_await_writes__deps: ['$haulStorage'],
    haul__os_await_writes: function () {
        const busy = Object.values(haulStorage.volumes).filter(volume => volume.writing);
        // Not until the writing ends, which other downloads could put off for long.
        const caughtUp = volume => new Promise((resolve) => {
            const last = [...volume.changed].pop();
            volume.waiters.push(() => volume.changed.has(last) || void resolve());
        });
        return busy.length && haulStorage.turnAfter(Promise.all(busy.map(caughtUp)));
    },

    haul__os_storage_poll__deps: ['$haulStorage'],
    haul__os_storage_poll: function (isIdle) {
        const turns = haulStorage.turns;
        haulStorage.startLoads(isIdle);
        while (turns.length && turns[0].hasCome)
            turns.shift();
        return turns.length ? turns[0].number - 1 : haulStorage.lastTurn;
    },

    // For files_shared_posix.c. Only this page's own use of a file is known.
    haul__web_is_alone__deps: ['$FS'],
    haul__web_is_alone: function (file) {
        return FS.getStream(file).node.users == 1;
    },

    haul__web_touch__deps: ['$haulStorage'],
    haul__web_touch: function (file) {
        const { node } = FS.getStream(file);
        // Each use would otherwise cost a transaction.
        if (Date.now() - node.timestamp >= 1000)
            haulStorage.touch(node);
    }
});
