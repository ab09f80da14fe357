// Usage: node load.mjs HAUL WORK, where WORK holds node_modules. Loads bundles through the engine's asset registry.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import test from 'node:test';
import { pathToFileURL } from 'node:url';

const [haul, work] = process.argv.slice(2).map(given => path.resolve(given));
const pc = await import(pathToFileURL(path.join(work, 'node_modules/playcanvas/build/playcanvas/src/index.js')));
const guide = fs.readFileSync(new URL('../../docs/playcanvas.md', import.meta.url), 'utf8');
const patience = { timeout: 60000 };

function folderOf(t, files) {
    const folder = fs.mkdtempSync(path.join(work, 'case-'));
    t.after(() => fs.rmSync(folder, { recursive: true }));
    for (const [name, content] of Object.entries(files)) {
        fs.mkdirSync(path.dirname(path.join(folder, 'assets', name)), { recursive: true });
        fs.writeFileSync(path.join(folder, 'assets', name), content);
    }
    return folder;
}

const run = (cwd, program, ...args) => execFileSync(program, args, { cwd, encoding: 'utf8' });

// Gives each name's bytes, or the engine's error. The server has the bundle and nothing else.
async function loadInEngine(t, file, names) {
    const server = http.createServer((request, response) => {
        response.writeHead(request.url === '/bundle.tar' ? 200 : 404, { connection: 'close' });
        response.end(request.url === '/bundle.tar' ? fs.readFileSync(file) : '');
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    t.after(() => server.close());
    t.mock.method(console, 'error', () => {});

    const canvas = { id: 'canvas', width: 1, height: 1, getBoundingClientRect: () => ({ width: 1, height: 1 }) };
    const app = new pc.AppBase(canvas);
    app.init(Object.assign(new pc.AppOptions(), {
        graphicsDevice: new pc.NullGraphicsDevice(canvas),
        resourceHandlers: [pc.BinaryHandler]
    }));
    app.enableBundles = true;
    app.assets.prefix = `http://127.0.0.1:${server.address().port}/`;

    const members = names.map(name => new pc.Asset(name, 'binary', { url: name }));
    const bundle = new pc.Asset('bundle', 'bundle', { url: 'bundle.tar', size: fs.statSync(file).size },
                                { assets: members.map(member => member.id) });
    [...members, bundle].forEach(asset => app.assets.add(asset));
    const results = await Promise.all(members.map(member => new Promise((resolve) => {
        member.once('load', () => resolve(Buffer.from(member.resource)));
        member.once('error', error => resolve(String(error)));
        app.assets.load(member);
    })));
    return Object.fromEntries(names.map((name, i) => [name, results[i]]));
}

const ofLength = length => `${'d'.repeat(50)}/${'n'.repeat(length - 51)}`;
const sample = {
    'twin/one.txt': Buffer.from('the same '.repeat(200)),
    'twin/two.txt': Buffer.from('the same '.repeat(200)),
    'config.json': Buffer.from('{"lives": 3}'),
    'one-block': Buffer.alloc(512, 1),
    'empty': Buffer.alloc(0),
    'ui/a b.txt': Buffer.from('spaced'),
    'models/large.bin': Buffer.from(Uint32Array.from({ length: 200001 }, (_, i) => i).buffer),
    [ofLength(100)]: Buffer.from('longest')
};

test('the engine loads a tar from haul pack', patience, async (t) => {
    const folder = folderOf(t, sample);
    run(folder, haul, 'pack', 'assets', '-o', 'bundle.tar');
    assert.deepEqual(await loadInEngine(t, path.join(folder, 'bundle.tar'), Object.keys(sample)), sample);
});

test('the engine loads a bundle of a stored release', patience, async (t) => {
    const folder = folderOf(t, sample);
    run(folder, haul, 'pack', 'assets', '-o', 'dist', '--store');
    const bundles = fs.readdirSync(path.join(folder, 'dist')).filter(name => name.endsWith('.tar'));
    assert.equal(bundles.length, 1);
    assert.deepEqual(await loadInEngine(t, path.join(folder, 'dist', bundles[0]), Object.keys(sample)), sample);
});

test('the documented limits on names are the engine\'s', patience, async (t) => {
    const beyond = ['\u00E9.txt', ofLength(101), 'n'.repeat(101)];
    const folder = folderOf(t, Object.fromEntries([...beyond, 'plain'].map(name => [name, name])));
    run(folder, haul, 'pack', 'assets', '-o', 'bundle.tar');
    const loaded = await loadInEngine(t, path.join(folder, 'bundle.tar'), [...beyond, 'PLAIN', 'plain']);
    assert.deepEqual(loaded.plain, Buffer.from('plain'));
    for (const name of [...beyond, 'PLAIN'])
        assert.match(loaded[name], /does not contain/);
});

test('the recipe for stock tar serves haul and the engine', patience, async (t) => {
    const files = { 'ui/title.txt': Buffer.from('title'), 'ui/icons/a.txt': Buffer.from('icon') };
    const assets = path.join(folderOf(t, files), 'assets');
    run(assets, 'sh', '-ec', guide.match(/```sh\n(.*?)```/s)[1]);
    fs.rmSync(path.join(assets, 'ui'), { recursive: true });
    for (const [name, content] of Object.entries(files)) {
        assert.equal(JSON.parse(run(assets, haul, 'load', '--json', name)).bundle, 'ui.tar');
        assert.equal(run(assets, haul, 'cat', name), content.toString());
    }
    assert.deepEqual(await loadInEngine(t, path.join(assets, 'ui.tar'), Object.keys(files)), files);
});
