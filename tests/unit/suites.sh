# shellcheck shell=bash
# on: machine

test_units() { unit; }

test_transport_contract() { TRANSPORTS="shm tcp" contract; }
