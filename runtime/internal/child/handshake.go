package child

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/mrt/mrt/internal/wire"
)

// handshakeLine matches what go-plugin prints once it listens. The first group is the version of mrt's protocol.
var handshakeLine = regexp.MustCompile(`^\d+\|(\d+)\|(unix|tcp)\|`)

// checkProtocol refuses a plugin that was built with another version of the protocol. The error reads on from the plugin's name.
func checkProtocol(handshake string) error {
	theirs, _ := strconv.Atoi(handshakeLine.FindStringSubmatch(handshake)[1]) // too large a number becomes the largest
	ours := int(wire.Handshake.ProtocolVersion)
	switch {
	case theirs < ours:
		return fmt.Errorf(`was built with an older SDK (plugin protocol %d, not %d): run "mrt new --update-sdk DIR", where DIR holds its go.mod, and build it again`, theirs, ours)
	case theirs > ours:
		return fmt.Errorf("was built with a newer SDK (plugin protocol %d, not %d): upgrade mrt", theirs, ours)
	}
	return nil
}
