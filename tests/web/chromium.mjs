// Starts the Chromium that is on PATH, or the one that CHROMIUM names. It can reach nothing but loopback.
import { execFileSync } from 'node:child_process';
import { createRequire } from 'node:module';
import path from 'node:path';

export function launch(build, args = []) {
    const { chromium } = createRequire(path.resolve(build, 'playwright/package.json'))('playwright-core');
    return chromium.launch({
        executablePath: process.env.CHROMIUM ?? execFileSync('sh', ['-c', 'command -v chromium']).toString().trim(),
        args: ['--no-proxy-server', '--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1', ...args]
    });
}
