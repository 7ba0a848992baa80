package chat

// Unpaced makes the client send calls as fast as they come.
func (c *Client) Unpaced() *Client {
	c.pacer.unpaced = true
	return c
}
