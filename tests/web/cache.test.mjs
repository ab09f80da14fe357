// The cache in the browser's storage, across reloads and tabs; sync; ranges.
import assert from 'node:assert/strict';
import { digest, level, loadFrom, noise, rig, test, write } from './rig.mjs';

const cached = { cache: 'cache' };
const sync = (run, options = cached) => run(async (haul, options) => {
    haul.open('release', options);
    const outcome = await haul.sync();
    return haul.close() ? { error: 'leak' } : outcome;
}, options);

// The bytes in the database, once no write has come for a while.
const stored = run => run(async () => {
    const answer = request => new Promise((resolve) => { request.onsuccess = () => resolve(request.result); });
    const database = await answer(indexedDB.open('haul:/cache'));
    for (let before, same = 0; ;) {
        const transaction = database.transaction(['bodies', 'heads']);
        const [bodies, heads] = await Promise.all(['bodies', 'heads'].map(name => answer(transaction.objectStore(name).getAll())));
        const now = [...bodies, ...heads.map(head => head.data)].reduce((sum, data) => sum + data.length, 0);
        same = now === before ? same + 1 : 0;
        if (same === 3)
            return database.close(), now;
        before = now;
        await new Promise(resolve => setTimeout(resolve, 50));
    }
});

test('after a reload a release costs one request, and then loads offline', async (t) => {
    const files = { ...level(300), 'large.bin': noise(5e6) }, names = Object.keys(files);
    const { run, site, pack, reload } = await rig(t, files), expected = Object.values(files).map(digest);
    pack('release');
    assert.deepEqual(await loadFrom(run, 'release', names, cached), expected);
    await stored(run);
    site.log.length = 0;
    assert.deepEqual(await loadFrom(await reload(), 'release', names, cached), expected);
    assert.deepEqual(site.log.map(entry => entry.name), ['/game/release/haul.json']);

    site.isDown = true;
    assert.deepEqual(await (await reload())(async (haul, names) => {
        haul.open('release', { cache: 'cache' });
        return [await haul.loadAll(names), haul.call('is_offline')];
    }, names), [expected, 1]);
});

test('loose files are checked with the server, and serve without it', async (t) => {
    const files = { same: noise(3e6), changed: 'before' }, names = Object.keys(files);
    const { run, site, folder, reload } = await rig(t, files), expected = [files.same, 'after'].map(digest);
    await loadFrom(run, 'assets', names, cached);
    await stored(run);
    write(folder, { 'assets/changed': 'after' });
    site.log.length = 0;
    const second = await reload();
    assert.deepEqual(await loadFrom(second, 'assets', names, cached), expected);
    assert.deepEqual(site.requestsFor(/same/).map(entry => entry.status), [304]);
    await stored(second);
    site.isDown = true;
    assert.deepEqual(await loadFrom(await reload(), 'assets', names, cached), expected);
});

test('a sync is stored when it is done, and the next one fetches only what changed', async (t) => {
    const files = level(300), { run, site, pack, folder, reload } = await rig(t, files);
    const expectOffline = async () => {
        site.isDown = true;
        assert.deepEqual(await loadFrom(await reload(), 'release', Object.keys(files), cached), Object.values(files).map(digest));
        site.isDown = false;
    };
    pack('release');
    assert((await sync(run)).bytes > 1e6);
    await expectOffline();

    // Then most of what is stored is dead, so the rest is copied together.
    for (const [changed, most] of [[[1], 30000], [Array.from({ length: 120 }, (_, i) => 2 * i + 1), 2e6]]) {
        changed.forEach((i) => { files[`level/${i}.bin`] = noise(10000, `${most} ${i}`); });
        write(`${folder}/assets`, files);
        pack('release');
        const { bytes } = await sync(await reload());
        assert(bytes >= 10000 && bytes < most, `${bytes} bytes`);
        await expectOffline();
    }
});

test('a large cache is neither written nor read through memory as a whole', async (t) => {
    const files = Object.fromEntries(Array.from({ length: 40 }, (_, i) => [`${i}.bin`, noise(i ? 3e6 : 40e6, i)]));
    const { run, site, pack, page, context, reload } = await rig(t, files), devTools = await context.newCDPSession(page);
    async function buffered() {
        await devTools.send('HeapProfiler.collectGarbage');
        await devTools.send('HeapProfiler.collectGarbage');
        return (await devTools.send('Runtime.getHeapUsage')).backingStorageSize;
    }
    pack('release');
    assert((await sync(run)).bytes > 157e6);
    const [memory, heap] = [await buffered(), await run(haul => haul.program.HEAPU8.length)];
    assert(memory < 50e6 && heap < 50e6, `${memory} bytes of buffers, and a heap of ${heap}`);

    site.isDown = true;
    const again = await reload();
    assert.deepEqual(await loadFrom(again, 'release', ['17.bin'], cached), [digest(files['17.bin'])]);
    assert(await buffered() < 20e6);
    assert.deepEqual(await loadFrom(again, 'release', ['0.bin'], cached), [digest(files['0.bin'])]);
});

test('the limit is kept, and damage costs only a download', async (t) => {
    const files = Object.fromEntries(Array.from({ length: 12 }, (_, i) => [`${i}.bin`, noise(1e6, i)]));
    const { run, pack, reload } = await rig(t, files), names = Object.keys(files), expected = Object.values(files).map(digest);
    for (const name of names)
        await loadFrom(run, 'assets', [name], { ...cached, cacheSize: 4e6 });
    const size = await stored(run);
    assert(size > 2e6 && size <= 4e6, `${size} bytes`);

    pack('release');
    await sync(run);
    await run(() => new Promise((resolve) => {
        indexedDB.open('haul:/cache').onsuccess = ({ target }) => {
            const transaction = target.result.transaction('bodies', 'readwrite');
            let count = 0;
            transaction.oncomplete = resolve;
            transaction.objectStore('bodies').openCursor().onsuccess = ({ target: { result: cursor } }) => {
                if (cursor && count++ % 2)
                    cursor.delete();
                else
                    cursor?.update(cursor.value.fill(7, 100, 200));
                cursor?.continue();
            };
        };
    }));
    for (const source of ['release', 'assets'])
        assert.deepEqual(await loadFrom(await reload(), source, names, cached), expected);
});

test('a tab uses what another has stored since both were opened', async (t) => {
    const files = level(100), { run, site, pack, otherTab } = await rig(t, files), other = await otherTab();
    pack('release');
    await loadFrom(other, 'assets', ['level/1.bin'], cached);
    await sync(run);
    await stored(other);
    site.isDown = true;
    assert.deepEqual(await loadFrom(other, 'release', Object.keys(files), cached), Object.values(files).map(digest));
});

test('with storage full or switched off, loads go on and a sync fails', async (t) => {
    const files = { 'a.bin': noise(8e6) }, { site, pack, page, context, reload } = await rig(t, files);
    pack('release');
    await (await context.newCDPSession(page)).send('Storage.overrideQuotaForOrigin', { origin: site.url, quotaSize: 1e6 });
    for (const [isOff, cause] of [[false, /full/], [true, /denied/]]) {
        const run = await reload();
        await run((haul, isOff) => { isOff && Object.defineProperty(window, 'indexedDB', { value: undefined }); }, isOff);
        assert.match((await sync(run)).message, cause);
        assert.deepEqual(await loadFrom(run, 'assets', ['a.bin'], cached), [digest(files['a.bin'])]);
        assert.match(await run(haul => haul.warnings.join()), /the cache is not keeping downloads/);
    }
});

test('one small file of a large bundle comes by ranges', async (t) => {
    const files = Object.fromEntries(Array.from({ length: 40 }, (_, i) => [`${i}.bin`, noise(i === 30 ? 999 : 1e6, i)]));
    const { run, site, pack, tool } = await rig(t, files);
    pack('own.tar');
    tool('sh', '-c', 'cd assets && zip -q0 ../stock.zip *');
    for (const source of ['own.tar', 'stock.zip']) {
        site.log.length = 0;
        assert.deepEqual(await loadFrom(run, source, ['30.bin']), [digest(files['30.bin'])]);
        assert(site.log.some(entry => /^bytes=\d{8}-\d+$/.test(entry.headers.range)), source);
    }
});

test('sizes and offsets past 32 bits', async (t) => {
    const { run, site, tool } = await rig(t, { 'last.txt': 'the end' }), size = 2 ** 32 + 5;
    tool('sh', '-c', `cd assets && truncate -s ${size - 4} huge.bin && printf tail >>huge.bin && tar -cSf ../sparse.tar *`);
    site.routes['/game/assets/claimed'] = (request, response) => response.writeHead(200, { 'content-length': size }).write('12345');
    assert.equal((await loadFrom(run, 'assets', ['claimed']))[0].error, 'limit');
    assert.deepEqual(await run(async (haul, size) => {
        haul.open('sparse.tar');
        const [huge, last] = await haul.loadAll(['huge.bin', 'last.txt']);
        return [huge.error, last.size, haul.call('size_now', 'huge.bin'), haul.call('stream_open', 'huge.bin'),
                haul.text('stream_text', size - 4, 9), haul.close()];
    }, size), ['limit', 7, size, size, 'tail', 0]);
});

test('a stream that is ahead of the network fails at once, and can be read again later', async (t) => {
    const music = Buffer.concat([noise(30e6), Buffer.from('finale')]);
    const { run, pack, reload } = await rig(t, { 'music.ogg': music });
    pack('release');
    const listen = again => again(async (haul) => {
        const errors = new Set(), failed = () => !errors.add(haul.failure().error);
        let text;
        haul.open('release', { cache: 'cache' });
        await haul.until(() => haul.call('stream_open', 'music.ogg') >= 0 || failed());
        await haul.until(() => (text = haul.text('stream_text', 30e6, 6)) || failed());
        return [text, [...errors], haul.close()];
    });
    assert.deepEqual(await listen(run), ['finale', ['unsupported'], 0]);
    await sync(run);
    assert.deepEqual(await listen(await reload()), ['finale', ['unsupported'], 0]);
});
