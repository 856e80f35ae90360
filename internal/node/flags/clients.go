package flags

import (
	"github.com/lamina-mmo/lamina/internal/base/version"
	"github.com/lamina-mmo/lamina/packets"
)

// The flags by which an operator turns away old clients on the whole cluster.
const (
	MinClient       = "lamina.min_client_version"
	OutdatedMessage = "lamina.outdated_message"
)

// CheckMinClient refuses what cannot be the value of [MinClient].
func CheckMinClient(value any) error {
	// A number will not do, as 1.10 would be 1.1.
	if text, _ := value.(string); value != nil && version.Check(text) != nil {
		return packets.Errorf(packets.BadRequest, `the oldest client is a version in quotes, such as "1.4.2", or nil`)
	}
	return nil
}
