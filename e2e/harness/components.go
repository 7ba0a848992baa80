//go:build e2e

package harness

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// The node lifecycle controller is left out: it would mark nodes without a kubelet unreachable.
var usualControllers = []string{
	"deployment", "replicaset", "statefulset", "daemonset", "job", "disruption", "garbagecollector",
	"resourcequota", "persistentvolume-binder", "pvc-protection", "pv-protection",
}

// Less garbage collection makes a start a good deal cheaper. The scheduler keeps Go's defaults,
// because the benchmark measures it.
var lazyCollector = Env{"GOGC": "400", "GOMEMLIMIT": "9GiB"}

func (c *Cluster) newEtcd(t testing.TB) *Process {
	c.EtcdURL = "http://" + FreeAddr(t)
	peer := "http://" + FreeAddr(t)
	p := NewProcess(t, Tool(t, "etcd"), Env{"GOGC": "200"},
		"--data-dir=data", "--unsafe-no-fsync", "--quota-backend-bytes=8000000000", "--max-txn-ops=1024",
		"--listen-client-urls="+c.EtcdURL, "--advertise-client-urls="+c.EtcdURL,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer,
		"--logger=zap", "--log-level=error")
	p.ready = func() error {
		_, err := fetch(plainClient, c.EtcdURL+"/health")
		return err
	}
	return p
}

func (c *Cluster) servingFlags(addr string) []string {
	return []string{
		"--bind-address=127.0.0.1", "--secure-port=" + portOf(addr),
		"--tls-cert-file=" + c.file("serving.crt"), "--tls-private-key-file=" + c.file("serving.key"),
	}
}

func (c *Cluster) newAPIServer(t testing.TB, addr string) *Process {
	p := NewProcess(t, Tool(t, "kube-apiserver"), lazyCollector, slices.Concat(c.servingFlags(addr), []string{
		"--etcd-servers=" + c.EtcdURL, "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.96.0.0/16", "--allow-privileged", "--enable-priority-and-fairness=false",
		"--authorization-mode=RBAC", "--token-auth-file=" + c.file("tokens.csv"),
		"--service-account-issuer=https://" + addr, "--service-account-key-file=" + c.file("signing.key"),
		"--service-account-signing-key-file=" + c.file("signing.key"),
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
	}, c.options.APIServerArgs)...)
	p.ready = func() error {
		_, err := fetch(c.https, c.Config.Host+"/readyz")
		return err
	}
	return p
}

const schedulerConfig = `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection: {leaderElect: false}
clientConnection: {kubeconfig: %q, qps: 2000, burst: 2000}
%s
`

func (c *Cluster) newScheduler(t testing.TB) *Process {
	addr := FreeAddr(t)
	c.schedulerURL = "https://" + addr
	c.writeFile(t, "scheduler.yaml", fmt.Appendf(nil, schedulerConfig, c.Kubeconfig, c.options.SchedulerConfig))
	p := NewProcess(t, Tool(t, "kube-scheduler"), nil, slices.Concat(c.servingFlags(addr), []string{
		"--config=" + c.file("scheduler.yaml"), "--authorization-always-allow-paths=/healthz,/metrics",
	}, c.options.SchedulerArgs)...)
	p.ready = func() error {
		_, err := fetch(c.https, c.schedulerURL+"/healthz")
		return err
	}
	return p
}

func (c *Cluster) newControllers(t testing.TB) *Process {
	return NewProcess(t, Tool(t, "kube-controller-manager"), lazyCollector, append([]string{
		"--kubeconfig=" + c.Kubeconfig, "--leader-elect=false", "--secure-port=0", "--flex-volume-plugin-dir=flex",
		"--kube-api-qps=500", "--kube-api-burst=500", "--pvclaimbinder-sync-period=2s",
		"--controllers=" + strings.Join(slices.Concat(usualControllers, c.options.Controllers), ","),
	}, c.options.ControllerArgs...)...)
}
