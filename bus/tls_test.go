package bus_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/whypending/whypending/bus"
)

// selfSigned writes one certificate that serves as authority, server and client.
func selfSigned(t *testing.T) (certFile, keyFile string) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: true, BasicConstraintsValid: true,
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	write := func(kind string, data []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data}), 0o600))
		return path
	}
	return write("CERTIFICATE", cert), write("PRIVATE KEY", key)
}

func TestMutualTLS(t *testing.T) {
	cert, key := selfSigned(t)
	config, err := server.GenTLSConfig(&server.TLSConfigOpts{CertFile: cert, KeyFile: key, CaFile: cert, Verify: true})
	must(t, err)
	url := startServer(t, &server.Options{Port: -1, TLSConfig: config, TLSVerify: true, TLSTimeout: 30}).ClientURL()

	trusted := connect(t, bus.Config{URL: url, CAFile: cert, CertFile: cert, KeyFile: key})
	eventually(t, func() error { return trusted.Ready(t.Context()) })
	if connect(t, bus.Config{URL: url, CAFile: cert}).Ready(t.Context()) == nil {
		t.Error("ready without a client certificate")
	}
}
