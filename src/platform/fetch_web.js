// Implements fetch_web.h. Link with --js-library.
// Emscripten 3.1's optimiser refuses "..." in objects, and silently drops `const { name } = object`.
mergeInto(LibraryManager.library, {
    $haulFetch: {
        RUNNING: 0, COMPLETE: 1, FAILED: 2, TIMED_OUT: 3, BAD_REQUEST: 4, DOWNGRADED: 5,
        // Past this many bytes that nobody has taken, reading pauses, and the server feels that.
        MOST_WAITING: 8 << 20,
        // Buffers are used again, since fresh memory costs more than the copy into it.
        BUFFER: 256 << 10,
        spare: [],
        // To one host over HTTP/1.1. The browser queues further requests without saying so.
        CONNECTIONS: 6,
        calls: {},
        lastCall: 0,
        waiting: 0,
        // storage_web.js sets these: a promise that downloads wait for while it is behind, and whether it is in use.
        gate: null,
        hasOwnCache: false,

        parseHeaders: function (lines) {
            return lines.split('\n').filter(line => line).map(line => line.match(/^(.*?):\s*(.*)$/s).slice(1));
        },

        // A page cannot see where a redirect leads before it is followed, and of all headers only Authorization is
        // dropped on the way to another origin. So where others are at stake, redirects are first held back.
        ask: async function (url, init, own, conditions) {
            const send = (headers, more) =>
                fetch(url, Object.assign({}, init, more, { headers: [...init.headers, ...headers] }));
            const bearer = own.filter(([name]) => /^authorization$/i.test(name));
            const isHome = url.origin == self.origin;
            const all = isHome ? [...own, ...conditions] : own;
            if (all.length == bearer.length)
                return send(all);
            const response = await send(all, { redirect: 'manual' });
            if (response.type != 'opaqueredirect')
                return response;
            return isHome ? send(all, { mode: 'same-origin' }).catch(() => send(bearer)) : send(bearer);
        },

        end: function (call, state) {
            call.state = call.state || state;
            clearTimeout(call.timer);
            if (state != haulFetch.COMPLETE)
                call.aborter.abort();
        },

        // Silence must show in two looks: after a long task, the timer may run before news that is already there.
        watch: function (call, timeoutMs, wasSilent) {
            const busy = Object.values(haulFetch.calls).filter(
                other => other.origin == call.origin && other.status && !other.state);
            if (call.isPaused || (!call.status && busy.length >= haulFetch.CONNECTIONS))
                call.movedAt = performance.now();
            const left = call.movedAt + timeoutMs - performance.now();
            if (left <= 0 && wasSilent)
                haulFetch.end(call, haulFetch.TIMED_OUT);
            else
                call.timer = setTimeout(haulFetch.watch, Math.min(Math.max(left, 50), timeoutMs / 4 + 50), call,
                                        timeoutMs, left <= 0);
        },

        noteHead: function (call, response) {
            const headers = response.headers;
            call.headers = [...headers].flat().join('\0') + '\0\0';
            call.wasRedirected = response.redirected;
            call.hidesEncoding = response.type == 'cors' &&
                                 !/\*|content-encoding/i.test(headers.get('access-control-expose-headers'));
            call.status = response.status;
        },

        // Gives a function that reads the next chunk.
        readerOf: function (body) {
            let reader;
            try {
                reader = body.getReader({ mode: 'byob' });
            } catch (error) {
                reader = body.getReader();
                return () => reader.read().then(result => result.value);
            }
            return async () => {
                const result = await reader.read(new Uint8Array(haulFetch.spare.pop() || haulFetch.BUFFER));
                if (result.done || result.value.length > haulFetch.BUFFER / 2)
                    return result.done ? null : result.value;
                haulFetch.spare.push(result.value.buffer);
                return result.value.slice();
            };
        },

        readBody: async function (call, body) {
            for (const read = haulFetch.readerOf(body); ;) {
                call.movedAt = performance.now();
                const value = await read();
                if (!value || call.state)
                    return;
                call.chunks.push(value);
                call.waiting += value.length;
                haulFetch.waiting += value.length;
                call.isPaused = true;
                if (haulFetch.waiting > haulFetch.MOST_WAITING && call.waiting)
                    await new Promise((resolve) => { call.resume = resolve; });
                await haulFetch.gate;
                call.isPaused = false;
            }
        },

        run: async function (call, text, init, own, conditions, timeoutMs) {
            let url;
            try {
                url = new URL(text);
                // fetch refuses a URL that has these.
                if (url.username || url.password)
                    own.push(['Authorization', `Basic ${btoa(unescape(`${url.username}:${url.password}`))}`]);
                url.username = url.password = '';
                new Headers(own);
            } catch (error) {
                return haulFetch.BAD_REQUEST;
            }
            call.origin = url.origin;
            call.movedAt = performance.now();
            haulFetch.watch(call, timeoutMs);
            const response = await haulFetch.ask(url, init, own, conditions);
            if (url.protocol == 'https:' && response.url.startsWith('http:'))
                return haulFetch.DOWNGRADED;
            haulFetch.noteHead(call, response);
            if (response.body)
                await haulFetch.readBody(call, response.body);
            // Only TLS can turn out to be HTTP/2, which the browser tells once some request has ended.
            call.isMultiplexed = url.protocol == 'https:' && performance.getEntriesByType('resource').some(
                entry => entry.name.startsWith(`${url.origin}/`) && /^h[23]/.test(entry.nextHopProtocol));
            return haulFetch.COMPLETE;
        }
    },

    haul__web_call_start__deps: ['$haulFetch'],
    haul__web_call_start: function (url, isHead, ownHeaders, conditions, range, isImmutable, timeoutMs) {
        const call = { aborter: new AbortController(), chunks: [], waiting: 0, headers: '' };
        const init = {
            method: isHead ? 'HEAD' : 'GET',
            headers: range ? [['Range', `bytes=${UTF8ToString(range)}`]] : [],
            // The browser's own cache would make ranges of one URL wait for each other, and keep a second copy.
            cache: range || (isImmutable && haulFetch.hasOwnCache) ? 'no-store' : isImmutable ? 'default' : 'no-cache',
            signal: call.aborter.signal
        };
        const [own, asked] = [ownHeaders, conditions].map(lines => haulFetch.parseHeaders(UTF8ToString(lines)));
        url = UTF8ToString(url);
        Promise.resolve()
            .then(() => call.state || haulFetch.run(call, url, init, own, asked, timeoutMs >>> 0))
            .catch(() => haulFetch.FAILED)
            .then(state => haulFetch.end(call, state));
        haulFetch.calls[++haulFetch.lastCall] = call;
        return haulFetch.lastCall;
    },

    haul__web_call_news: function (id, news) {
        const call = haulFetch.calls[id];
        HEAP32.set([call.state, call.status, call.waiting, call.headers.length, call.wasRedirected, call.hidesEncoding,
                    call.isMultiplexed], news >>> 2);
    },

    haul__web_call_headers: function (id, out) {
        const headers = haulFetch.calls[id].headers;
        for (let i = 0; i < headers.length; i++)
            HEAPU8[(out >>> 0) + i] = headers.charCodeAt(i);
    },

    haul__web_call_take: function (id, out, size, keeps) {
        const call = haulFetch.calls[id];
        const chunks = keeps ? call.chunks.slice() : call.chunks;
        let count = 0;
        while (chunks.length && count < size) {
            const part = chunks[0].subarray(0, size - count);
            HEAPU8.set(part, (out >>> 0) + count);
            count += part.length;
            if (part.length < chunks[0].length)
                chunks[0] = chunks[0].subarray(part.length);
            else if (chunks.shift().buffer.byteLength == haulFetch.BUFFER && !keeps)
                haulFetch.spare.push(part.buffer);
        }
        if (!keeps) {
            call.waiting -= count;
            haulFetch.waiting -= count;
            if (call.resume && (!call.waiting || haulFetch.waiting < haulFetch.MOST_WAITING))
                call.resume();
        }
        return count;
    },

    haul__web_call_end: function (id) {
        const call = haulFetch.calls[id];
        haulFetch.waiting -= call.waiting;
        haulFetch.end(call, call.state || haulFetch.FAILED);
        delete haulFetch.calls[id];
        haulFetch.spare.splice(Object.keys(haulFetch.calls).length ? Infinity : 1);
    },

    haul__web_parse_date: function (text) {
        // Date.parse makes a date of nearly anything, as of the "0" that Expires often holds.
        text = UTF8ToString(text);
        const time = / GMT$/.test(text) ? Date.parse(text) : NaN;
        return time >= 0 ? time / 1000 : -1;
    },

    haul__web_page_url: function (path, out, capacity) {
        try {
            // It is a path, so its "%" and "#" are no syntax. A query may follow it, as it may follow a URL.
            const url = new URL(UTF8ToString(path).replace(/^[^?]*/, name => name.replace(/[%#:]/g, encodeURIComponent)),
                                self.document ? document.baseURI : location.href).href;
            return /^https?:/.test(url) && stringToUTF8(url, out, capacity) == url.length;
        } catch (error) {
            return false;
        }
    }
});
