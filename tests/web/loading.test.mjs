// Sources, bundles, the frame budget and the blocking calls.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { build, digest, level, loadFrom, noise, rig, test, write } from './rig.mjs';

test('Sources are relative to the page, which needs no special headers', async (t) => {
    const { run, site, page } = await rig(t, { 'a b.txt': 'spaced', 'F#.ogg': 'sharp', 'é.txt': 'accent', 'empty': '' });
    const names = ['a b.txt', 'F%23.ogg', 'é.txt', 'empty'], expected = ['spaced', 'sharp', 'accent', ''].map(digest);
    for (const source of ['assets', './assets/', '../game/assets', '/game/assets', `${site.url}/game/assets`])
        assert.deepEqual(await loadFrom(run, source, names), expected, source);
    assert.deepEqual(await loadFrom(run, '.', ['assets/empty'], { cache: 'cache' }), [digest('')]);
    site.log.length = 0;
    await loadFrom(run, 'assets?token=a%2Fb', ['empty']);
    assert.deepEqual(site.log.map(entry => entry.url), ['/game/assets/haul.json?token=a%2Fb', '/game/assets/empty?token=a%2Fb']);
    assert.equal(await page.evaluate(() => crossOriginIsolated), false);
});

test('what was packed natively loads, and no blob URL is made', async (t) => {
    const files = { ...level(300), 'large.bin': noise(5e6) };
    const { run, pack, tool, page } = await rig(t, files);
    await page.evaluate(() => { URL.createObjectURL = () => { throw new Error('a blob URL'); }; });
    pack('release');
    pack('stored', '--store');
    pack('own.tar.zst');
    tool('tar', '-cf', 'stock.tar', '-C', 'assets', '.');
    tool('tar', '-czf', 'stock.tar.gz', '-C', 'assets', '.');
    tool('sh', '-c', 'cd assets && zip -qr ../stock.zip .');
    for (const source of ['release', 'stored', 'own.tar.zst', 'stock.tar', 'stock.tar.gz', 'stock.zip'])
        assert.deepEqual(await loadFrom(run, source, Object.keys(files)), Object.values(files).map(digest), source);
});

test('the released formats load, and a flipped bit is found', async (t) => {
    const { run, folder, pack } = await rig(t, { 'a.bin': noise(50000, 1), 'b.bin': noise(50000, 2) });
    fs.cpSync(new URL('../fixtures/format-1', import.meta.url), path.join(folder, 'old'), { recursive: true });
    const counts = [];
    for (const source of ['release', 'stored', 'lone.tar', 'lone.tar.zst']) {
        counts.push(await run(async (haul, source) => {
            haul.open(`old/${source}`);
            haul.call('load_folder', '');
            await haul.until(() => haul.call('group_fraction') === 1);
            const counts = [haul.call('group_ready'), haul.call('count_now', '')];
            return haul.close(), counts;
        }, source));
    }
    counts.forEach(([ready, listed]) => assert(ready > 2 && ready === listed, `${ready} of ${listed}`));

    pack('own.tar');
    const tar = fs.readFileSync(path.join(folder, 'own.tar'));
    tar[tar.indexOf(noise(50000, 2)) + 777] ^= 1;
    write(folder, { 'own.tar': tar });
    const [a, b] = await loadFrom(run, 'own.tar', ['a.bin', 'b.bin']);
    assert.deepEqual([a, b.error], [digest(noise(50000, 1)), 'corrupt']);
});

test('an entry is ready while the server holds the rest, and letting go aborts the download', async (t) => {
    const { run, site, tool, page } = await rig(t, { first: 'early', second: noise(300000) });
    const tar = tool('tar', '-c', '-C', 'assets', 'first', 'second');
    site.routes['/game/held.tar'] = (request, response) =>
        response.writeHead(200, { 'content-length': tar.length }).write(tar.subarray(0, 8192));
    assert.deepEqual(await run(async (haul) => {
        haul.open('held.tar', { timeout: 4e9 });
        window.assets = ['first', 'second'].map(name => haul.start(name));
        return [...await haul.finish(assets.slice(0, 1)), haul.state(assets[1])];
    }), [digest('early'), 'loading']);
    assert.equal(site.log[0].isClosed, undefined);
    await page.exposeFunction('isClosed', () => site.log[0].isClosed);
    await run((haul) => {
        assets.forEach(asset => haul.call('release', asset));
        return haul.until(isClosed);
    });
});

test('an update stops at its budget, however much has arrived', async (t) => {
    const files = { 'large.bin': noise(8 << 20) };
    const { run, site, pack, page } = await rig(t, files);
    pack('own.tar');
    await page.exposeFunction('isSent', () => site.log.at(-1)?.isClosed && /large|tar/.test(site.log.at(-1).url));
    for (const source of ['assets', 'own.tar']) {
        site.log.length = 0;
        const { updates, result } = await run(async (haul, source) => {
            // Each look at this clock costs a millisecond, so that the count does not depend on the machine.
            const pause = () => new Promise(resolve => setTimeout(resolve));
            let time = performance.now(), updates = 0;
            haul.open(source, { timeout: 4e9 });
            const asset = haul.start('large.bin');
            performance.now = () => ++time;
            for (; haul.state(asset) === 'loading'; await pause(), updates += await isSent() ? 1 : 0)
                haul.call('update', 2000);
            const result = await haul.result(asset);
            return haul.close(), { updates, result };
        }, source);
        assert.deepEqual(result, digest(files['large.bin']));
        assert(updates >= 4, `${source} took ${updates} updates`);
    }
});

test('blocking calls that need the network fail at once, and send nothing', async (t) => {
    const { run, site } = await rig(t, { 'a.txt': 'text' });
    const { failures, waited, warnings } = await run(async (haul, allow) => {
        haul.open('assets', { allow });
        await haul.load('missing');
        const failures = [['read_now', 'a.txt'], ['size_now', 'a.txt'], ['write_now', `${allow}/a`, 'text'],
                          ['remove_now', `${allow}/a`]].map(values => haul.call(...values) <= 0 && haul.failure());
        const asset = haul.start('b.txt'), waited = haul.wait(asset);
        await haul.finish([asset]);
        return { failures, waited, warnings: haul.warnings };
    }, `${site.url}/saves`);
    for (const { error, message } of failures) {
        assert.equal(error, 'unsupported');
        assert.match(message, /a browser does not allow; (use haul_load|send it with)/);
    }
    assert.equal(waited, 'loading');
    assert.match(warnings.join(), /call haul_update each frame/);
    assert.deepEqual(site.requestsFor(/a\.txt|saves/), []);
    assert.equal(await run(haul => haul.close()), 0);
});

test('blocking calls work on memory, on preloaded files and on what has arrived', async (t) => {
    const files = level(10);
    const { run, pack } = await rig(t, { ...files, 'mod/a.txt': 'modded' });
    pack('release');
    pack('own.tar.zst');
    const results = await run(async (haul) => {
        const { FS } = haul.program, results = {};
        FS.mkdir('data');
        FS.writeFile('data/a.txt', 'preloaded');
        FS.writeFile('own.tar.zst', new Uint8Array(await (await fetch('own.tar.zst')).arrayBuffer()));
        haul.open('data', { watch: true });
        results.file = await haul.read('A.TXT');
        const asset = haul.start('a.txt');
        results.waited = haul.wait(asset);
        haul.call('write_now', 'mem://note', 'noted');
        results.memory = await haul.read('mem://note');
        haul.call('bind_writable', 'save', 'saves');
        ['old', 'new'].forEach(text => haul.call('write_now', 'save://slot', text));
        results.saved = await haul.read('save://slot');
        haul.call('remove_now', 'save://slot');
        results.removed = (await haul.read('save://slot')).error;
        haul.call('mount_source', 'assets/mod');
        await haul.until(async () => (await haul.result(asset)).size === 6);
        results.unmounted = haul.call('unmount_source', 'assets/mod');
        haul.close();
        haul.open('own.tar.zst');
        results.archive = await haul.read('level/3.bin');
        haul.close();
        haul.open('release');
        await haul.load('level/9.bin');
        results.arrived = await haul.read('level/3.bin');
        results.listed = haul.call('count_now', 'level');
        return { ...results, leaked: haul.close() };
    });
    const member = digest(files['level/3.bin']);
    assert.deepEqual(results, { file: digest('preloaded'), waited: 'ready', memory: digest('noted'), saved: digest('new'),
                                removed: 'not_found', unmounted: 1, archive: member, arrived: member, listed: 10, leaked: 0 });
});

test('the smallest build loads a tag', async (t) => {
    const files = level(100), catalog = { ids: { hero: 'level/1.bin' }, tags: { level: ['level/**'] } };
    const { page, folder, pack } = await rig(t, { ...files, 'haul.json': JSON.stringify(catalog) });
    pack('release');
    for (const name of ['game.min.mjs', 'game.wasm'])
        fs.copyFileSync(path.join(build, 'web-small', name), path.join(folder, name));
    assert.deepEqual(await page.evaluate(async () => {
        const start = (await import('/game/game.min.mjs')).default, told = {};
        await new Promise(resolve => start({
            report(text, number) {
                told[text] = number;
                if (text !== 'progress' && text !== 'hero')
                    resolve();
            }
        }));
        return told;
    }), { progress: 1, hero: files['level/1.bin'].length, items: 100 });
});

test('JSON, numbers included, goes through its loader', async (t) => {
    const { run } = await rig(t, { 'good.json': '[0.5, 1e-400, -2.5E3]', 'huge.json': '[1e999]' });
    const [type, failure] = await run(async (haul) => {
        haul.open('assets');
        const assets = ['good.json', 'huge.json'].map(name => haul.call('load', name, false, 0));
        return [(await haul.finish(assets))[1].message, haul.text('type_of', assets[0])].reverse();
    });
    assert.equal(type, 'json');
    assert.match(failure, /overflow/);
});
