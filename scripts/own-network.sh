#!/bin/sh
# Runs a command in a new network namespace that has only loopback. Argo CD listens on every interface, and has no flag against it.
# The second address is for the tests' stand-in pods: Kubernetes refuses 127.0.0.1 as an endpoint.
export OPSYNTH_POD_ADDRESS=10.200.0.1
exec unshare --map-root-user --net sh -c '(PATH=$PATH:/usr/sbin:/sbin; ip link set lo up && ip address add "$OPSYNTH_POD_ADDRESS/32" dev lo) && exec "$@"' sh "$@"
