package diagnose

// GroupShapes describes a member of each node group, to keep for AutoscalerSettings.Remembered.
func (s *Snapshot) GroupShapes(AutoscalerSettings) []GroupShape { return nil }

// Autoscalers says, a line each, which autoscalers and node groups are in sight.
func (s *Snapshot) Autoscalers(Options) []string { return nil }
