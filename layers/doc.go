// Package layers holds a server's three layers, network, user and db, and the
// queues between them. The layers never import or call one another; a test here
// sees to that.
package layers
