// Usage: node run.mjs [--samples=N] [--only=CONTESTANT] BUILD CORPUS PORT. Prints the lines that results.py describes.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { startBrowser } from './browser.mjs';
import { checksum } from './page.mjs';

const { values: options, positionals: [build, corpus, port] } =
    parseArgs({ options: { samples: { type: 'string', default: '11' }, only: { type: 'string' } }, allowPositionals: true });
const contestants = [
    { label: 'PlayCanvas, by bundle', asks: 'bundles' },
    { label: 'PlayCanvas, by asset', asks: 'assets' },
    { label: 'haul --store', source: '../haul-store', hasTarget: true },
    { label: 'haul', source: '../haul-default', hasTarget: true },
    { label: 'haul --store, once a frame', source: '../haul-store', onceAFrame: true },
    { label: 'fetch alone', isLimit: true }
].filter(({ label }) => label === (options.only ?? label)).map(contestant => ({ ...contestant, samples: [] }));

function publishPage() {
    const folder = path.join(corpus, 'page');
    fs.mkdirSync(folder, { recursive: true });
    fs.writeFileSync(path.join(folder, 'index.html'), '<!doctype html><link rel="icon" href="data:,">');
    for (const file of [new URL('page.mjs', import.meta.url).pathname, `${build}/web/haul_bench_web.mjs`,
                        `${build}/web/haul_bench_web.wasm`,
                        `${build}/playcanvas/node_modules/playcanvas/build/playcanvas.min.mjs`])
        fs.copyFileSync(file, path.join(folder, path.basename(file)));
}

const sample = (browser, settings) => browser.evaluate(`http://127.0.0.1:${port}/web/page/index.html`,
    `import('/web/page/page.mjs').then(page => page.measure(${JSON.stringify(settings)}))`);

const median = ({ samples }, key) => samples.map(one => one[key]).sort((a, b) => a - b)[samples.length >> 1];

function report(key, suffix, target) {
    const [best] = contestants.filter(one => one.asks).sort((a, b) => median(a, key) - median(b, key));
    for (const contestant of contestants) {
        const base = best && !contestant.asks ? [best.label, median(best, key), contestant.hasTarget ? target : ''] : [];
        console.log(['figure', contestant.label + suffix, median(contestant, key), 'ms', ...base].join('\t'));
    }
}

const names = fs.readFileSync(path.join(corpus, 'names'), 'utf8').trimEnd().split('\n');
const expected = names.reduce((sum, name) => {
    const bytes = new Uint8Array(fs.readFileSync(path.join(corpus, 'files', name)));
    return (sum + checksum(bytes.buffer, 0, bytes.length)) | 0;
}, 0);
publishPage();
const browser = startBrowser();
try {
    for (let round = 0; round <= Number(options.samples); round++) {
        for (const { samples, ...settings } of contestants) {
            const result = await sample(browser, { ...settings, count: names.length });
            assert(settings.isLimit || result.sum === expected, `${settings.label} gave other bytes`);
            if (round) // the first only warms up
                samples.push(result);
        }
    }
    const [version] = /\d+/.exec((await browser.send('Browser.getVersion')).product);
    console.log(`case\t9/web/browser\tLoad every file from nginx in Chromium ${version}\t${options.samples}`);
    report('total', '', '>= 2.5');
    report('stall', ': stall', '>= 8');
} finally {
    await browser.close();
}
