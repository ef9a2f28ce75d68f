package request

import (
	"os"
	"sync"
)

// Roots returns a function that gives the certificates to trust, for a worker whose small image lacks them. The function reads
// them once: from the file that the given variable or SSL_CERT_FILE names, or else from where Debian, Red Hat or macOS keeps them.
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
