# shellcheck shell=bash
# on: machine

test_units() { unit; }

test_transport_contract() { TRANSPORTS="shm tcp" contract; }

# ThreadSanitizer needs the address space laid out as it expects.
test_rings_and_board_between_threads() { setarch --addr-no-randomize threads; }
