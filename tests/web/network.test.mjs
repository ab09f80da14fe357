// Faults of servers, and the rules on redirects, credentials and other origins.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { gzipSync } from 'node:zlib';
import { digest, level, loadFrom, noise, rig, test } from './rig.mjs';
import { sendBytes } from './server.mjs';

const anyOrigin = { 'access-control-allow-origin': '*' };
const redirect = location => (request, response) => response.writeHead(302, { location }).end();

// Sends `count` bytes of the answer, and hangs up once the page has had time to take them.
function cutAfter(count, request, response, body) {
    response.end = (part) => {
        response.write(part.subarray(0, count));
        setTimeout(() => response.socket?.end(), 300);
    };
    sendBytes(request, response, body);
}

function certificate() {
    const pem = execFileSync('openssl', ['req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1',
                                         '-nodes', '-subj', '/CN=127.0.0.1', '-keyout', '-'], { stdio: 'pipe' });
    return { key: pem, cert: pem };
}

test('passing faults are tried again, and others are not', async (t) => {
    const { run, site } = await rig(t, { 'haul.json': '{}' }), times = [];
    site.routes['/game/assets/flaky'] = (request, response, count) =>
        (count === 1 ? response.writeHead(503).end() : count === 2 ? request.socket.destroy() : response.end('at last'));
    site.routes['/game/assets/busy'] = (request, response) =>
        (times.push(Date.now()) === 1 ? response.writeHead(429, { 'retry-after': '1' }).end() : response.end('in turn'));
    site.routes['/game/assets/secret'] = (request, response) => response.writeHead(403).end();
    const [flaky, busy, missing, secret] = await loadFrom(run, 'assets', ['flaky', 'busy', 'missing', 'secret']);
    assert.deepEqual([flaky, busy, missing.error, secret.error], [digest('at last'), digest('in turn'), 'not_found', 'denied']);
    assert(times[1] - times[0] >= 990);
    assert.equal(site.requestsFor(/missing/).length, 1);
});

test('a web page in place of a file is named, and a real one loads', async (t) => {
    const { run, site } = await rig(t), html = '<!doctype html><p>Sign in';
    for (const name of ['haul.json', 'hero.bin', 'help.html'])
        site.routes[`/game/assets/${name}`] = (request, response) => response.setHeader('content-type', 'text/html').end(html);
    const [hero, help] = await loadFrom(run, 'assets?token=secret', ['hero.bin', 'help.html']);
    assert.deepEqual([hero.error, help], ['web_page', digest(html)]);
    assert.match(hero.message, /\/game\/assets\/hero\.bin/);
    assert.doesNotMatch(hero.message, /secret/);
});

test('silence times out, and neither a slow download nor a busy page does', async (t) => {
    const { run, site } = await rig(t, { 'large.bin': noise(24 << 20) });
    site.routes['/game/assets/mute'] = () => {};
    site.routes['/game/assets/stalled'] = (request, response) => response.writeHead(200).write('half');
    site.routes['/game/assets/slow'] = async (request, response) => {
        for (let i = 0; i < 25; i++)
            await new Promise(resolve => response.write('x', () => setTimeout(resolve, 100)));
        response.end();
    };
    const options = { timeout: 1500, retries: -1 };
    const [mute, stalled, slow] = await loadFrom(run, 'assets', ['mute', 'stalled', 'slow'], options);
    assert.deepEqual([mute.error, stalled.error, slow], ['timeout', 'timeout', digest('x'.repeat(25))]);

    assert.deepEqual(await run(async (haul, options) => {
        haul.open('assets', options);
        await haul.load('missing');
        const asset = haul.start('large.bin');
        haul.call('update', 0);
        await new Promise(resolve => setTimeout(resolve));
        // A long task, and then a hidden tab, which gets no frames.
        for (const end = performance.now() + 2000; performance.now() < end;);
        await new Promise(resolve => setTimeout(resolve, 2500));
        return haul.finish([asset]);
    }, options), [digest(noise(24 << 20))]);
});

test('a cut download goes on from where it stopped, and never mixes two versions', async (t) => {
    const { run, site } = await rig(t), [before, after] = [1, 2].map(seed => noise(900000, seed));
    site.routes['/game/assets/cut'] = (request, response, count) =>
        (count === 1 ? cutAfter(400000, request, response, before) : sendBytes(request, response, before));
    site.routes['/game/assets/changed'] = (request, response, count) =>
        (count === 1 ? cutAfter(400000, request, response, before) : sendBytes(request, response, after));
    assert.deepEqual(await loadFrom(run, 'assets', ['cut', 'changed']), [before, after].map(digest));
    const { headers } = site.requestsFor(/cut/)[1];
    assert.match(`${headers.range} ${headers['if-range']}`, /^bytes=[1-9]\d+- "\w+"$/);
});

test('another origin needs only to allow the page, and gets no preflight', async (t) => {
    const files = level(50), text = Buffer.alloc(300000, 'compresses well');
    const { run, pack, otherSite } = await rig(t, files), [before, after] = [1, 2].map(seed => noise(900000, seed));
    pack('release');
    const exposing = { ...anyOrigin, 'access-control-expose-headers': '*' };
    for (const headers of [anyOrigin, exposing]) {
        const cdn = await otherSite({ headers });
        cdn.routes['/packed'] = (request, response) =>
            sendBytes(request, response, gzipSync(text), { 'content-encoding': 'gzip' });
        cdn.routes['/cut'] = (request, response, count) => {
            response.setHeader('last-modified', new Date(Math.min(count, 2) * 1e11).toUTCString());
            return count === 1 ? cutAfter(400000, request, response, before) : sendBytes(request, response, after);
        };
        assert.deepEqual(await loadFrom(run, `${cdn.url}/game/release`, Object.keys(files)), Object.values(files).map(digest));
        assert.deepEqual(await loadFrom(run, cdn.url, ['packed', 'cut']), [text, after].map(digest));
        assert.deepEqual(cdn.log.filter(entry => entry.method !== 'GET'), []);
    }
    const [refused] = await loadFrom(run, `${(await otherSite()).url}/game/assets`, ['level/1.bin']);
    assert.match(refused.message, /CORS/);
});

test('the program\'s headers follow a redirect only within the origin', async (t) => {
    const { run, site, otherSite } = await rig(t, { 'a.txt': 'text' });
    const other = await otherSite({ headers: { ...anyOrigin, 'access-control-allow-headers': '*, authorization' } });
    site.routes['/game/assets/near'] = redirect('a.txt');
    site.routes['/game/assets/far'] = redirect(`${other.url}/game/assets/a.txt`);
    for (const name of ['x-token', 'authorization']) {
        site.log.length = 0;
        assert.deepEqual(await loadFrom(run, 'assets', ['near', 'far'], { header: `${name}: secret` }), ['text', 'text'].map(digest));
        assert.deepEqual(site.requestsFor(/a\.txt/).map(entry => entry.headers[name]), ['secret']);
    }
    site.log.length = 0;
    await loadFrom(run, `${site.url.replace('//', '//player:p%40ss@')}/game/assets`, ['a.txt', 'far']);
    assert.equal(site.requestsFor(/a\.txt/)[0].headers.authorization, `Basic ${btoa('player:p@ss')}`);
    assert(other.log.length >= 3);
    assert.doesNotMatch(JSON.stringify(other.log.map(entry => entry.headers)), /secret|Basic/);
});

test('https never drops to http, and a bad certificate is refused', async (t) => {
    const { run, site, otherSite, context, page } = await rig(t, { 'a.txt': 'text' }, { headers: anyOrigin });
    const secure = await otherSite({ tls: certificate(), headers: anyOrigin });
    secure.routes['/game/assets/down'] = redirect(`${site.url}/game/assets/a.txt`);
    assert.match((await loadFrom(run, `${secure.url}/game/assets`, ['a.txt']))[0].message, /certificate/);
    await (await context.newCDPSession(page)).send('Security.setIgnoreCertificateErrors', { ignore: true });
    const [trusted, down] = await loadFrom(run, `${secure.url}/game/assets`, ['a.txt', 'down']);
    assert.deepEqual([trusted, down.error], [digest('text'), 'not_allowed']);
});

test('HTTP/2 carries many requests at once', async (t) => {
    const { run, site } = await rig(t, { first: 'text' }, { tls: certificate() });
    const names = Array.from({ length: 30 }, (_, i) => `held${i}`), held = [];
    for (const name of names)
        site.routes[`/game/assets/${name}`] = (request, response) => held.push(response) === names.length && held.forEach(one => one.end('ok'));
    assert.deepEqual(await loadFrom(run, 'assets', ['first', ...names]), [digest('text'), ...names.map(() => digest('ok'))]);
});

test('closing the store aborts what is in flight', async (t) => {
    const { run, site, page } = await rig(t);
    const asked = new Promise((resolve) => { site.routes['/game/assets/mute'] = (request, response) => resolve(response); });
    let isAsked = false;
    const closed = asked.then(response => (isAsked = true, once(response, 'close')));
    await page.exposeFunction('isAsked', () => isAsked);
    assert.equal(await run(async (haul) => {
        haul.open('assets', { cache: 'cache', timeout: 4e9 });
        haul.start('mute');
        await haul.until(isAsked);
        return haul.close();
    }), 0);
    await closed;
});
