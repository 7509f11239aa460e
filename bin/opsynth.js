#!/usr/bin/env node
// The bundled command starts faster, but its stack traces name no file or function.
require(`../build/lib/cli/${process.env.OPSYNTH_DEBUG ? 'main' : 'bundled'}.js`).main(process.argv);
