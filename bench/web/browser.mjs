// Chromium, with no more of the DevTools protocol than it takes to run a page. Playwright would also watch the network,
// for which the page's main thread copies every response.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { executable, loopbackOnly } from '../../tests/web/chromium.mjs';

export function startBrowser() {
    const profile = fs.mkdtempSync(path.join(os.tmpdir(), 'haul-bench-'));
    const child = spawn(executable(), [
        ...loopbackOnly, '--headless', '--remote-debugging-pipe', `--user-data-dir=${profile}`, '--no-first-run',
        '--disable-gpu', '--disable-background-networking', '--disable-component-update', '--disable-sync',
        '--disable-extensions', ...(process.getuid() === 0 ? ['--no-sandbox'] : [])
    ], { stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'] });
    const waiting = new Map();
    let lastId = 0, rest = '';
    child.stdio[4].setEncoding('utf8').on('data', (text) => {
        const messages = (rest + text).split('\0');
        rest = messages.pop();
        for (const message of messages.map(one => JSON.parse(one)))
            waiting.get(message.id)?.(message);
    });

    const send = (method, params, sessionId) => new Promise((resolve, reject) => {
        waiting.set(++lastId, ({ result, error }) => (error ? reject(new Error(error.message)) : resolve(result)));
        child.stdio[3].write(`${JSON.stringify({ id: lastId, method, params, sessionId })}\0`);
    });

    // In a fresh profile, so that neither files nor compiled code come from a cache.
    async function evaluate(url, expression) {
        const context = await send('Target.createBrowserContext');
        const target = await send('Target.createTarget', { url: 'about:blank', ...context });
        const { sessionId } = await send('Target.attachToTarget', { ...target, flatten: true });
        await send('Page.navigate', { url }, sessionId);
        const { result, exceptionDetails } =
            await send('Runtime.evaluate', { expression, awaitPromise: true, returnByValue: true }, sessionId);
        await send('Target.disposeBrowserContext', context);
        if (exceptionDetails)
            throw new Error(result.description);
        return result.value;
    }

    async function close() {
        send('Browser.close');
        await once(child, 'exit');
        fs.rmSync(profile, { recursive: true, maxRetries: 5 });
    }

    return { send, evaluate, close };
}
