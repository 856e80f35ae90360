// Package clusterpb has the packets that nodes send one another. They are private to one release of Lamina.
// The rest of it is generated from the .proto files here. A value belongs to the goroutine that holds it.
package clusterpb
