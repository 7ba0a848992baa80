//go:build e2e

package harness

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// StartPod runs a pod's bot or watcher as a kubelet would, short of a container: with its command,
// its variables, its volumes as folders, and the rights of its service account.
func (c *Cluster) StartPod(t testing.TB, pod *corev1.Pod) *Service {
	t.Helper()
	container, root := pod.Spec.Containers[0], t.TempDir()
	volumes := map[string]corev1.Volume{}
	for _, volume := range pod.Spec.Volumes {
		volumes[volume.Name] = volume
	}
	for _, mount := range container.VolumeMounts {
		dir := filepath.Join(root, mount.MountPath)
		Must(t, os.MkdirAll(dir, 0o700))
		for name, data := range c.volumeFiles(t, pod.Namespace, volumes[mount.Name]) {
			Must(t, os.WriteFile(filepath.Join(dir, name), data, 0o400))
		}
	}
	env := Env{"KUBECONFIG": c.KubeconfigFor(t, pod.Namespace, pod.Spec.ServiceAccountName)}
	for _, variable := range container.Env {
		switch {
		case variable.ValueFrom != nil:
			ref := variable.ValueFrom.SecretKeyRef
			if value, found := c.secret(t, pod.Namespace, ref.Name)[ref.Key]; found {
				env[variable.Name] = string(value)
			} else if ref.Optional == nil || !*ref.Optional {
				t.Fatalf("Secret %s lacks the key %s", ref.Name, ref.Key)
			}
		case strings.HasPrefix(variable.Value, "/"):
			env[variable.Name] = filepath.Join(root, variable.Value)
		default:
			env[variable.Name] = variable.Value
		}
	}
	return c.StartService(t, container.Command[0], env, append(container.Command[1:], container.Args...)...)
}

func (c *Cluster) volumeFiles(t testing.TB, namespace string, volume corev1.Volume) map[string][]byte {
	t.Helper()
	files := map[string][]byte{}
	if volume.ConfigMap != nil {
		configMap, err := c.Client.CoreV1().ConfigMaps(namespace).Get(t.Context(), volume.ConfigMap.Name, metav1.GetOptions{})
		Must(t, err)
		for name, text := range configMap.Data {
			files[name] = []byte(text)
		}
	}
	if volume.Secret != nil {
		for _, item := range volume.Secret.Items {
			files[item.Path] = c.secret(t, namespace, volume.Secret.SecretName)[item.Key]
		}
	}
	return files
}

func (c *Cluster) secret(t testing.TB, namespace, name string) map[string][]byte {
	t.Helper()
	secret, err := c.Client.CoreV1().Secrets(namespace).Get(t.Context(), name, metav1.GetOptions{})
	Must(t, err)
	return secret.Data
}
