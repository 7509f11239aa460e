#!/usr/bin/env node
// The bundled command starts faster, but its stack traces name no file or function.
const bundle = process.argv[2] === 'render' ? 'bundled-render' : 'bundled';
require(`../build/lib/cli/${process.env.OPSYNTH_DEBUG ? 'main' : bundle}.js`).main(process.argv);
