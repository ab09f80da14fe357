// What the tests share. BUILD is the folder that holds playwright/; PROGRAMS the web build; HAUL the native command.
import { execFileSync } from 'node:child_process';
import { createCipheriv, createHash } from 'node:crypto';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import os from 'node:os';
import path from 'node:path';
import nodeTest, { after } from 'node:test';
import { executable, loopbackOnly } from './chromium.mjs';
import { serve } from './server.mjs';

export const [build, programs, command] = ['BUILD', 'PROGRAMS', 'HAUL'].map(name => path.resolve(process.env[name]));
const { chromium } = createRequire(path.join(build, 'playwright/package.json'))('playwright-core');
const browser = await chromium.launch({ executablePath: executable(), args: [...loopbackOnly, '--enable-unsafe-swiftshader'] });
after(() => browser.close());

export const test = (name, body) => nodeTest(name, { timeout: 180000 }, body);
export const digest = bytes => ({ size: Buffer.byteLength(bytes), hash: createHash('sha256').update(bytes).digest('hex') });
export const noise = (size, seed = 0) =>
    createCipheriv('aes-128-ctr', Buffer.alloc(16), createHash('md5').update(`${seed}`).digest()).update(Buffer.alloc(size));

// Files of all sizes up to `most`, half of which compress.
export const level = (count, most = 20000) => Object.fromEntries(Array.from({ length: count }, (_, i) => {
    const size = (i * 7919) % most;
    return [`level/${i}.bin`, i % 2 ? noise(size, i) : Buffer.alloc(size, `line ${i}\n`)];
}));

export function write(folder, files) {
    for (const [name, content] of Object.entries(files)) {
        fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
        fs.writeFileSync(path.join(folder, name), content);
    }
}

// A site with `files` in /game/assets/, and a fresh profile whose pages lie at /game/page.html.
export async function rig(t, files = {}, options = {}) {
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'haul-web-'));
    const context = await browser.newContext({ ignoreHTTPSErrors: Boolean(options.tls) });
    t.after(async () => {
        await context.close();
        fs.rmSync(folder, { recursive: true });
    });
    write(path.join(folder, 'assets'), files);
    const folders = { '/game/': folder, '/program/tests/': path.dirname(new URL(import.meta.url).pathname),
                      '/program/': programs };
    const site = await serve(t, folders, options);

    async function newPage() {
        const page = await context.newPage();
        page.on('pageerror', (error) => { throw error; });
        return page;
    }

    // Loads the page afresh, and gives a function that runs its first argument there, with `haul` and the others.
    async function visit(page) {
        await page.goto(`${site.url}/game/page.html`);
        await page.evaluate(async () => {
            const { start } = await import('/program/tests/in_page.mjs');
            window.haul = await start((await import('/program/driver.mjs')).default);
        });
        return (body, ...values) => page.evaluate(`(${body})(haul, ...${JSON.stringify(values)})`);
    }

    const page = await newPage();
    return {
        folder, site, page, context, newPage,
        run: await visit(page),
        reload: () => visit(page),
        otherTab: async () => visit(await newPage()),
        otherSite: more => serve(t, folders, more),
        tool: (program, ...args) => execFileSync(program, args, { cwd: folder, stdio: 'pipe' }),
        pack: (out, ...args) => execFileSync(command, ['pack', 'assets', '-o', out, ...args], { cwd: folder, stdio: 'pipe' })
    };
}

// Opens, loads and closes, and checks that nothing leaked.
export async function loadFrom(run, source, names, options = {}) {
    const { results, leaked } = await run(async (haul, source, names, options) => {
        haul.open(source, options);
        return { results: await haul.loadAll(names), leaked: haul.close() };
    }, source, names, options);
    if (leaked)
        throw new Error(`${leaked} bytes leaked`);
    return results;
}
