package request

import (
	"os"
	"sync"
)

// Roots returns a function that gives the certificates to trust, for a worker whose small image lacks them.
// It reads them once: from the file that a variable or SSL_CERT_FILE names, or else from that of Debian, Red Hat or macOS.
func Roots(variable string) func() string {
	return sync.OnceValue(func() string {
		for _, path := range []string{os.Getenv(variable), os.Getenv("SSL_CERT_FILE"), "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"} {
			if text, err := os.ReadFile(path); err == nil {
				return string(text)
			}
		}
		return ""
	})
}
