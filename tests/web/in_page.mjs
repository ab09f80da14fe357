// Runs in the page, and makes driver.c's functions comfortable. Bytes leave the page as their size and SHA-256.
const states = ['invalid', 'unbound', 'loading', 'ready', 'failed'];

export async function start(createProgram) {
    const warnings = [];
    const program = await createProgram({ print: line => warnings.push(line) });
    const typeOf = value => (typeof value === 'string' ? 'string' : 'number');
    const caller = type => (name, ...values) => program.ccall(name, type, values.map(typeOf), values);
    const call = caller('number'), text = caller('string');
    const failure = () => ({ error: text('error_name'), message: text('error_message') });

    async function outcome(ok) {
        if (!ok)
            return failure();
        const at = call('bytes_data'), bytes = program.HEAPU8.slice(at, at + call('bytes_size'));
        const digest = new Uint8Array(await crypto.subtle.digest('SHA-256', bytes));
        return { size: bytes.length, hash: [...digest].map(byte => byte.toString(16).padStart(2, '0')).join('') };
    }

    const haul = {
        program, warnings, call, text, failure, outcome,
        open(source, { cache = 0, cacheSize = 0, header = 0, allow = 0, timeout = 0, retries = 0, memory = 0,
                       watch = false } = {}) {
            if (!call('open_store', source, cache, cacheSize, header, allow, timeout, retries, memory, watch))
                throw new Error(text('error_message'));
        },
        // Gives the bytes that were never freed.
        close: () => (call('close_store'), call('memory_held')),
        start: (locator, priority = 0) => call('load', locator, true, priority),
        state: asset => states[call('state_of', asset)],
        wait: asset => states[call('wait_for', asset)],
        result: asset => outcome(call('get', asset)),
        read: locator => outcome(call('read_now', locator)),
        async until(isDone) {
            for (call('update', 4000); !await isDone(); call('update', 4000))
                await new Promise(resolve => setTimeout(resolve));
        },
        async finish(assets) {
            await haul.until(() => assets.every(asset => haul.state(asset) !== 'loading'));
            const results = [];
            for (const asset of assets)
                results.push(await haul.result(asset));
            return results;
        },
        async sync(tag = 0) {
            let bytes = call('sync_start', tag) ? -1 : -2;
            await haul.until(() => bytes === -2 || (bytes = call('sync_outcome')) !== -1);
            return bytes < 0 ? failure() : { bytes };
        },
        loadAll: locators => haul.finish(locators.map(locator => haul.start(locator))),
        load: async locator => (await haul.loadAll([locator]))[0]
    };
    return haul;
}
