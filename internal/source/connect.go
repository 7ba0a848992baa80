package source

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // The sign-in methods that kubectl knows.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// ErrNoCluster says that nothing names a cluster.
var ErrNoCluster = errors.New("no cluster is configured: set KUBECONFIG, or choose one with `kubectl config use-context NAME`")

// RESTConfig finds the cluster as kubectl does, or from inside a pod.
func RESTConfig() (*rest.Config, error) {
	return ConfigFrom(clientcmd.NewNonInteractiveDeferredLoadingClientConfig(
		clientcmd.NewDefaultClientConfigLoadingRules(), &clientcmd.ConfigOverrides{}))
}

// ConfigFrom resolves a kubeconfig, and says what to do when it can't.
func ConfigFrom(kubeconfig clientcmd.ClientConfig) (*rest.Config, error) {
	config, err := kubeconfig.ClientConfig()
	switch {
	case clientcmd.IsEmptyConfig(err):
		return nil, ErrNoCluster
	case err != nil:
		return nil, fmt.Errorf("can't use the kubeconfig: %w; `kubectl config get-contexts` lists what it has", err)
	}
	return config, nil
}

// Unreachable adds the remedy to the failure of a first request to the API server at host.
func Unreachable(host string, err error) error {
	err = brief(err)
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("can't trust the cluster at %s: %w. Fetch a fresh kubeconfig, with the cluster's certificate authority", host, err)
	}
	if apierrors.IsUnauthorized(err) {
		return fmt.Errorf("the cluster at %s refused the credentials: %w. Sign in again, or renew the token", host, err)
	}
	return fmt.Errorf("can't reach the cluster at %s: %w. Check the context, the network or VPN, and that `kubectl cluster-info` answers", host, err)
}

// brief drops the request's URL from an error.
func brief(err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err
	}
	return err
}
