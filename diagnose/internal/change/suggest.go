package change

import (
	"fmt"
	"slices"
	"strings"

	"github.com/whypending/whypending/diagnose/internal/words"
)

// synonyms are what people call a change when they don't know its key.
var synonyms = map[string]string{
	"mem": "memory", "ram": "memory", "cores": "cpu", "gpu": "nvidia.com/gpu", "gpus": "nvidia.com/gpu",
	"disk": "ephemeral-storage", "storage": "ephemeral-storage", "pods": "replicas", "scale": "replicas",
	"taint": "tolerate", "toleration": "tolerate", "tolerations": "tolerate", "nodeselector": "selector",
	"priorityclass": "priority", "priorityclassname": "priority", "cordon": "drain", "evict": "move",
	"nodes": "add-nodes", "relax": "drop", "resize": "cpu", "surge": "maxSurge", "unavailable": "maxUnavailable",
}

func unknownKey(key string) error {
	if part, name, found := strings.Cut(strings.ToLower(key), "."); found && (part == "limits" || part == "requests") {
		return fmt.Errorf("unknown change %q: did you mean %q? It sets the request, and limits play no part in scheduling", key, name)
	}
	keys := []string{"cpu", "memory", "ephemeral-storage"}
	for _, v := range verbs {
		keys = append(keys, v.key)
	}
	nearest := synonyms[fold(key)]
	if nearest == "" {
		nearest = nearestWord(key, keys)
	}
	if nearest != "" {
		return fmt.Errorf("unknown change %q: did you mean %s?", key, nearest)
	}
	return fmt.Errorf("unknown change %q: the changes are %s, and any resource such as nvidia.com/gpu", key, strings.Join(keys, ", "))
}

// nearestWord also sees two swapped letters in a short word, which count as two edits.
func nearestWord(word string, options []string) string {
	letters := func(s string) []byte { return slices.Sorted(slices.Values([]byte(strings.ToLower(s)))) }
	if i := slices.IndexFunc(options, func(o string) bool { return slices.Equal(letters(o), letters(word)) }); i >= 0 {
		return options[i]
	}
	return words.Nearest(word, options)
}

// hint ends an error about an unknown name with the nearest known one, or else with the first few.
func hint(name string, known []string) string {
	if nearest := nearestWord(name, known); nearest != "" {
		return ": did you mean " + nearest + "?"
	}
	switch len(known) {
	case 0:
		return ""
	case 1:
		return ": did you mean " + known[0] + "?"
	default:
		return "; choose from " + words.List(known, 8)
	}
}
