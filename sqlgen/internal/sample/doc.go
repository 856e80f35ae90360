// Package sample is a schema with every shape of routine and every type. Its
// stubs, in procs, are sqlgen's golden output, and its tests run them against
// PostgreSQL.
package sample
