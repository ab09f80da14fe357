// A static server on loopback, with ranges and ETags, whose answers a test can replace.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import http2 from 'node:http2';
import path from 'node:path';

const types = { '.html': 'text/html', '.mjs': 'text/javascript', '.wasm': 'application/wasm' };

export function sendBytes(request, response, body, headers = {}) {
    const etag = `"${createHash('md5').update(body).digest('hex')}"`;
    const range = /^bytes=(\d+)-(\d*)$/.exec(request.headers.range ?? '');
    const all = { etag, 'accept-ranges': 'bytes', ...headers };
    if (request.headers['if-none-match'] === etag)
        return response.writeHead(304, all).end();
    if (!range || (request.headers['if-range'] ?? etag) !== etag)
        return response.writeHead(200, { ...all, 'content-length': body.length }).end(body);
    const first = Number(range[1]), part = body.subarray(first, range[2] ? Number(range[2]) + 1 : undefined);
    if (!part.length)
        return response.writeHead(416).end();
    all['content-range'] = `bytes ${first}-${first + part.length - 1}/${body.length}`;
    return response.writeHead(206, { ...all, 'content-length': part.length }).end(part);
}

// `folders` maps the start of a path to a folder. `routes` maps a path to a handler, which gets the count of its calls.
export async function serve(t, folders, { tls, headers = {} } = {}) {
    const site = { routes: {}, log: [], headers, isDown: false };
    site.requestsFor = pattern => site.log.filter(entry => pattern.test(entry.url));

    function answer(request, response) {
        const name = decodeURIComponent(request.url.split('?')[0]);
        const isOwn = name.startsWith('/program/') || name === '/favicon.ico' || name.endsWith('/page.html');
        if (site.isDown && !isOwn)
            return request.socket.destroy();
        if (!isOwn) {
            const entry = { name, url: request.url, method: request.method, headers: request.headers };
            response.on('close', () => {
                entry.status = response.statusCode;
                entry.isClosed = true;
            });
            site.log.push(entry);
        }
        Object.entries(site.headers).forEach(([header, value]) => response.setHeader(header, value));
        if (site.routes[name])
            return site.routes[name](request, response, site.log.filter(entry => entry.name === name).length);
        if (name.endsWith('/page.html'))
            return response.writeHead(200, { 'content-type': 'text/html' }).end('<!doctype html><title>test</title>');
        for (const [start, folder] of Object.entries(folders)) {
            const file = path.join(folder, path.normalize(`/${name.slice(start.length)}`));
            if (name.startsWith(start) && fs.statSync(file, { throwIfNoEntry: false })?.isFile()) {
                const type = types[path.extname(file)] ?? 'application/octet-stream';
                return sendBytes(request, response, fs.readFileSync(file), { 'content-type': type });
            }
        }
        return response.writeHead(404).end();
    }

    const server = tls ? http2.createSecureServer(tls, answer) : http.createServer(answer), sockets = new Set();
    server.on('connection', socket => sockets.add(socket));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    t.after(() => {
        server.close();
        sockets.forEach(socket => socket.destroy());
    });
    site.url = `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}`;
    return site;
}
