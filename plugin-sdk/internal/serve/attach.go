package serve

import (
	"encoding/json"
	"io"
	"net"
	"os"
	"strings"

	"github.com/mrt/mrt/internal/wire"
)

// attach connects to a host that is waiting at a socket for a plugin started by hand, as under a debugger. The socket
// takes the place of stdout for the handshake.
func attach(socket string) error {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket, Net: "unix"})
	if err != nil {
		return err
	}
	var attachment wire.Attachment
	if err := json.NewDecoder(conn).Decode(&attachment); err != nil {
		return err
	}
	for _, variable := range attachment.Env {
		name, value, _ := strings.Cut(variable, "=")
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	if err := os.Chdir(string(attachment.Dir)); err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		os.Exit(0) // the host is gone
	}()
	os.Stdout, err = conn.File()
	return err
}
