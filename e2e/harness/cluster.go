//go:build e2e

package harness

import (
	"crypto/rand"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Options shape a control plane. The zero value runs all of it, with an empty cluster.
type Options struct {
	// Scenario names a folder of testdata/scenarios to load, as LoadScenario does.
	Scenario string
	// These leave a part unstarted.
	NoScheduler, NoControllers, NoKubelet bool
	// KubeletLag makes each pod take a random time, up to this, to start and to terminate.
	KubeletLag time.Duration
	// SchedulerConfig is YAML added to the top level of the KubeSchedulerConfiguration.
	SchedulerConfig string
	// Controllers are run besides the usual ones, such as "cronjob".
	Controllers []string
	// These follow the usual flags.
	APIServerArgs, SchedulerArgs, ControllerArgs []string
}

// Cluster is a control plane with RBAC on, and nodes that are only API objects.
type Cluster struct {
	// Kubeconfig is the path of an administrator's file. Its context is named "e2e".
	Kubeconfig string
	Config     *rest.Config
	Client     kubernetes.Interface
	Dynamic    dynamic.Interface
	// Each of these can be killed and started again.
	Etcd, APIServer, Scheduler, Controllers *Process
	Kubelet                                 *Kubelet
	// EtcdURL serves etcd's API.
	EtcdURL string

	options      Options
	dir          string
	https        *http.Client
	schedulerURL string
}

// Start boots a control plane, which takes about 5 s of CPU. Subtests can share one through Reset
// or LoadScenario, which is why methods take the test to fail.
func Start(t testing.TB, options Options) *Cluster {
	t.Helper()
	c := &Cluster{options: options, dir: t.TempDir()}
	addr := FreeAddr(t)
	c.writeCredentials(t, "https://"+addr)
	c.Etcd = c.newEtcd(t)
	c.APIServer = c.newAPIServer(t, addr)
	c.Scheduler = c.newScheduler(t)
	c.Controllers = c.newControllers(t)
	c.Kubelet = &Kubelet{client: c.Client, lag: options.KubeletLag}
	t.Cleanup(c.Kubelet.Stop)

	for _, p := range []*Process{c.Etcd, c.APIServer} {
		p.Start()
		p.WaitReady()
	}
	if options.Scenario != "" {
		c.load(t, options.Scenario)
	} else {
		c.resume(true)
	}
	return c
}

// resume starts the parts that act on the cluster's objects.
func (c *Cluster) resume(scheduler bool) {
	if scheduler && !c.options.NoScheduler {
		c.Scheduler.Start()
	}
	if !c.options.NoControllers {
		c.Controllers.Start()
	}
	if !c.options.NoKubelet {
		c.Kubelet.Start()
	}
}

func (c *Cluster) pause() {
	c.Scheduler.Kill()
	c.Controllers.Kill()
	c.Kubelet.Stop()
}

func (c *Cluster) file(name string) string { return filepath.Join(c.dir, name) }

func (c *Cluster) writeFile(t testing.TB, name string, data []byte) {
	t.Helper()
	Must(t, os.WriteFile(c.file(name), data, 0o600))
}

func (c *Cluster) writeCredentials(t testing.TB, server string) {
	t.Helper()
	servingCert, servingKey, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	Must(t, err)
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	Must(t, err)
	token := rand.Text()
	c.writeFile(t, "serving.crt", servingCert)
	c.writeFile(t, "serving.key", servingKey)
	c.writeFile(t, "signing.key", signingKey)
	c.writeFile(t, "tokens.csv", []byte(token+",admin,admin,system:masters\n"))

	c.Config = &rest.Config{
		Host: server, BearerToken: token, QPS: -1, WarningHandler: rest.NoWarnings{},
		TLSClientConfig: rest.TLSClientConfig{CAData: servingCert},
	}
	c.Kubeconfig = c.writeKubeconfig(t, token)
	c.https, err = rest.HTTPClientFor(c.Config)
	Must(t, err)
	c.Dynamic = dynamic.NewForConfigOrDie(c.Config)
	protobuf := rest.CopyConfig(c.Config)
	protobuf.ContentType = runtime.ContentTypeProtobuf
	c.Client = kubernetes.NewForConfigOrDie(protobuf)
}

func (c *Cluster) writeKubeconfig(t testing.TB, token string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	Must(t, clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: "e2e",
		Clusters:       map[string]*clientcmdapi.Cluster{"e2e": {Server: c.Config.Host, CertificateAuthorityData: c.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"e2e": {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{"e2e": {Cluster: "e2e", AuthInfo: "e2e"}},
	}, path))
	return path
}

// KubeconfigFor returns the path of a kubeconfig with the rights of an existing service account.
func (c *Cluster) KubeconfigFor(t testing.TB, namespace, serviceAccount string) string {
	t.Helper()
	request, err := c.Client.CoreV1().ServiceAccounts(namespace).
		CreateToken(t.Context(), serviceAccount, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	Must(t, err)
	return c.writeKubeconfig(t, request.Status.Token)
}

// SchedulerMetrics is kube-scheduler's /metrics page.
func (c *Cluster) SchedulerMetrics(t testing.TB) string {
	t.Helper()
	page, err := fetch(c.https, c.schedulerURL+"/metrics")
	Must(t, err)
	return page
}
