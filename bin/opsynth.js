#!/usr/bin/env node
// The bundled command starts faster, but its stack traces name no file or function.
const { main } = process.env.OPSYNTH_DEBUG
  ? require('../build/lib/cli/main.js')
  : require('./load-bundle.js').loadBundle();
// All output is written by then, and a server's open connection must not keep the process alive.
main(process.argv).then(() => process.exit());
