// Package ptytest drives a process through a real terminal, for tests on Linux.
package ptytest
