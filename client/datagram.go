package client

import "github.com/lamina-mmo/lamina/packets"

// SendUnreliable is [Client.Send] for a NOT that may be lost or overtaken.
func (c *Client) SendUnreliable(p packets.Packet) error { return c.Send(p) }
