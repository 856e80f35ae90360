package main

import "syscall"

// Windows has no such signals, and fails to send these.
const freezeSignal, thawSignal = syscall.Signal(19), syscall.Signal(18)
