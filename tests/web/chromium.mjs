// The Chromium that is on PATH, or the one that CHROMIUM names. It can reach nothing but loopback.
import { execFileSync } from 'node:child_process';

export const executable = () => process.env.CHROMIUM ?? execFileSync('sh', ['-c', 'command -v chromium']).toString().trim();
export const loopbackOnly = ['--no-proxy-server', '--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
