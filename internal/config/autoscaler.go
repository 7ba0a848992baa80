package config

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose"
)

// Autoscaler holds facts about Cluster Autoscaler that the API doesn't show.
type Autoscaler struct {
	PoolLabel       string              `yaml:"pool_label"`
	StatusConfigMap string              `yaml:"status_config_map"`
	PriorityCutoff  int32               `yaml:"priority_cutoff"`
	MaxNodes        int                 `yaml:"max_nodes"`
	MaxResources    corev1.ResourceList `yaml:"max_resources"`
	ProvisionTime   time.Duration       `yaml:"provision_time"`
	Groups          []Group             `yaml:"groups"`
}

// Group is what a node of a group looks like, for when the group has none.
type Group struct {
	Name        string              `yaml:"name"`
	Labels      map[string]string   `yaml:"labels"`
	Taints      []Taint             `yaml:"taints"`
	Capacity    corev1.ResourceList `yaml:"capacity"`
	Allocatable corev1.ResourceList `yaml:"allocatable"`
}

// Taint is written as for kubectl taint: key[=value]:effect.
type Taint corev1.Taint

// UnmarshalText reads key[=value]:effect.
func (t *Taint) UnmarshalText(text []byte) error {
	pair, effect, _ := strings.Cut(string(text), ":")
	t.Key, t.Value, _ = strings.Cut(pair, "=")
	t.Effect = corev1.TaintEffect(effect)
	switch t.Effect {
	case corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute:
		if t.Key != "" {
			return nil
		}
	}
	return fmt.Errorf("%q is not a taint such as workload=ml:NoSchedule", text)
}

// Settings gives the engine's form of these settings.
func (a Autoscaler) Settings() diagnose.AutoscalerSettings {
	settings := diagnose.AutoscalerSettings{
		PoolLabel:       a.PoolLabel,
		StatusConfigMap: a.StatusConfigMap,
		PriorityCutoff:  &a.PriorityCutoff,
		MaxNodes:        a.MaxNodes,
		MaxResources:    a.MaxResources,
		ProvisionTime:   a.ProvisionTime,
	}
	for _, g := range a.Groups {
		shape := diagnose.GroupShape{Group: g.Name, Labels: g.Labels, Capacity: g.Capacity, Allocatable: g.Allocatable}
		for _, taint := range g.Taints {
			shape.Taints = append(shape.Taints, corev1.Taint(taint))
		}
		settings.Groups = append(settings.Groups, shape)
	}
	return settings
}
