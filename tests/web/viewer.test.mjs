// The viewer example, with WebGL in software. It leaves its screenshot in the web build's folder.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { command, programs, rig, test } from './rig.mjs';

// How many pixels are much more of one primary colour than of the next.
const countColour = (page, channel) => page.evaluate(channel => new Promise((resolve) => {
    requestAnimationFrame(() => {
        const copy = new OffscreenCanvas(240, 150).getContext('2d');
        copy.drawImage(document.querySelector('canvas'), 0, 0, 240, 150);
        const { data } = copy.getImageData(0, 0, 240, 150);
        resolve(data.filter((value, i) => i % 4 === channel && value > data[i + 1] + 50).length);
    });
}), channel);

async function startServer(t, folder) {
    const server = spawn(command, ['serve', folder, '--port', '0']);
    t.after(() => server.kill());
    for (let said = ''; ;) {
        said += await Promise.race([server.stdout, server.stderr].map(stream => once(stream, 'data')));
        const url = /http:\/\/127\.0\.0\.1:\d+/.exec(said);
        if (url)
            return url[0];
    }
}

test('the viewer streams a model from haul serve, switches its animation, and reloads it', async (t) => {
    const { folder, page } = await rig(t);
    for (const name of ['index.html', 'viewer.mjs', 'viewer.wasm', 'porter'])
        fs.cpSync(path.join(programs, name), path.join(folder, name), { recursive: true });
    const model = path.join(folder, 'porter/porter.gltf'), gltf = JSON.parse(fs.readFileSync(model));
    const shows = text => page.waitForFunction(text => document.querySelector('[role=status]').textContent === text, text);
    await page.setViewportSize({ width: 960, height: 600 });
    await page.goto(`${await startServer(t, folder)}/index.html`);
    await shows(gltf.animations[0].name);
    assert(await countColour(page, 0) > 300, 'the model is not to be seen');
    await page.keyboard.press('Space');
    await shows(gltf.animations[1].name);
    await page.screenshot({ path: path.join(programs, 'viewer.png') });

    gltf.animations[1].name = 'Renamed';
    fs.writeFileSync(model, JSON.stringify(gltf));
    await shows('Renamed');
});
