// Runs in the page. Each contestant prepares, and gives the function that is timed.
const BUDGET_US = 2000, FRAME_BUDGET_US = 8000;
const nothing = new ArrayBuffer(0);

// Each gets its list of files beforehand. PlayCanvas loads either the bundles, or each asset by itself.
async function playCanvas({ count, asks }, consume) {
    const pc = await import('./playcanvas.min.mjs');
    const canvas = document.createElement('canvas'), app = new pc.AppBase(canvas);
    app.init(Object.assign(new pc.AppOptions(), {
        graphicsDevice: new pc.NullGraphicsDevice(canvas),
        resourceHandlers: [pc.BinaryHandler]
    }));
    app.enableBundles = true;
    app.assets.prefix = '../twenty-tars/';
    const members = Array.from({ length: count }, (_, i) => new pc.Asset(`${i}`, 'binary', { url: `${i}` }));
    const bundles = Array.from({ length: 20 }, (_, i) => new pc.Asset(`${i}.tar`, 'bundle', { url: `${i}.tar`, size: 1 }, {
        assets: members.filter((_, member) => member % 20 === i).map(member => member.id)
    }));
    [...members, ...bundles].forEach(asset => app.assets.add(asset));
    members.forEach(member => member.once('load', () => consume(member.resource, 0, member.resource.byteLength)));
    app.assets.on('error', reportError);
    return () => (asks === 'bundles' ? bundles : members).forEach(asset => app.assets.load(asset));
}

// A loading screen updates again as soon as the browser has had its turn; a running game does so once a frame.
async function haul({ source, onceAFrame }, consume, isDone) {
    const program = await (await import('./haul_bench_web.mjs')).default({ consume });
    for (const name of (await (await fetch('../names')).text()).trimEnd().split('\n'))
        program.ccall('add_locator', null, ['string'], [name.replace(/[%#?]/g, encodeURIComponent)]);
    const channel = new MessageChannel();
    function update() {
        const start = performance.now();
        program._step(onceAFrame ? FRAME_BUDGET_US : BUDGET_US);
        if (isDone())
            return;
        if (onceAFrame)
            requestAnimationFrame(update);
        else if (performance.now() - start >= BUDGET_US / 2000)
            channel.port2.postMessage(0);
        else
            setTimeout(() => channel.port2.postMessage(0), 1);
    }
    channel.port1.onmessage = update;
    return () => {
        program.ccall('begin', null, ['string'], [source]);
        update();
    };
}

// What the browser itself takes to deliver the tars, to a reader that keeps and looks at nothing.
function fetchAlone({ count }, consume) {
    return () => Promise.all(Array.from({ length: 20 }, async (_, i) => {
        const reader = (await fetch(`../twenty-tars/${i}.tar`)).body.getReader({ mode: 'byob' });
        for (let part = { value: new Uint8Array(256 << 10) }; !part.done;)
            part = await reader.read(new Uint8Array(part.value.buffer));
    })).then(() => Array.from({ length: count }, () => consume(nothing, 0, 0)));
}

export function checksum(buffer, offset, size) {
    const words = new Int32Array(buffer, offset, size >> 2), rest = new Uint8Array(buffer, offset + (size & ~3), size & 3);
    let sum = size;
    for (let i = 0; i < words.length; i++)
        sum = (sum + words[i]) | 0;
    for (let i = 0; i < rest.length; i++)
        sum = (sum + rest[i]) | 0;
    return Math.imul(sum ^ (sum >>> 15), 0x9E3779B1);
}

export async function measure(settings) {
    let left = settings.count, sum = 0, end;
    const ended = new Promise((resolve, reject) => {
        end = resolve;
        addEventListener('error', event => reject(event.error));
    });
    const begin = await (settings.source ? haul : settings.asks ? playCanvas : fetchAlone)(settings, (...bytes) => {
        sum = (sum + checksum(...bytes)) | 0;
        if (!--left)
            setTimeout(end, 0, performance.now());
    }, () => !left);
    // So that neither pays for compiling the checksum.
    for (let size = 0, buffer = new ArrayBuffer(10000); size < buffer.byteLength; size++)
        checksum(buffer, 0, size);
    // A new profile starts further processes, which are given time to settle.
    await new Promise(resolve => setTimeout(resolve, 1500));

    // The stall is the longest that a timer of 1 ms has to wait for its turn.
    const start = performance.now();
    let last = start, stall = 0;
    const beat = () => {
        const now = performance.now();
        stall = Math.max(stall, now - last);
        last = now;
    };
    const timer = setInterval(beat, 1);
    begin();
    const total = await ended - start;
    beat();
    clearInterval(timer);
    return { total, stall, sum };
}
