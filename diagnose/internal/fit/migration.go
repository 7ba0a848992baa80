package fit

import (
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	csitranslation "k8s.io/csi-translation-lib"
)

// asCSI translates a volume of a cloud's in-tree plugin, and names that plugin. Any other volume
// comes back as it is, with no name.
func asCSI(volume *corev1.PersistentVolume) (_ *corev1.PersistentVolume, plugin string) {
	if volume.Spec.CSI != nil {
		return volume, ""
	}
	translator := csitranslation.New()
	translated, err := translator.TranslateInTreePVToCSI(logr.Discard(), volume)
	if err != nil {
		return volume, ""
	}
	plugin, _ = translator.GetInTreePluginNameFromSpec(volume, nil) // It has just been found.
	return translated, plugin
}

// migrated reports whether a node hands an in-tree plugin's volumes to its CSI driver. Only on
// such a node does the scheduler translate their topology, though it counts them towards any node's limit.
func migrated(node *storagev1.CSINode, plugin string) bool {
	if node == nil {
		return false
	}
	for listed := range strings.SplitSeq(node.Annotations[corev1.MigratedPluginsAnnotationKey], ",") {
		if listed == plugin {
			return true
		}
	}
	return false
}
