package ask

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/whypending/whypending/chat"
	"github.com/whypending/whypending/internal/query"
)

const (
	// listTimeout keeps a NATS outage from delaying answers about this cluster.
	listTimeout = time.Second
	// forwardSlack is what another cluster gets on top of the analysis budget.
	forwardSlack = 4 * time.Second
)

// route puts a request to the cluster that it names, else to those whose alerts go to the
// channel, else to all.
func (s *Service) route(ctx context.Context, r chat.Request, q query.Query) chat.Response {
	switch {
	case r.Cluster != "":
		return s.askOne(ctx, r.Cluster, r).shown()
	case strings.EqualFold(q.Cluster, s.cluster):
		return s.askOne(ctx, s.cluster, r).shown()
	}
	if q.Cluster != "" {
		known, note := s.knownClusters(ctx)
		if i := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, q.Cluster) }); i >= 0 {
			return s.askOne(ctx, known[i], r).shown()
		}
		return problem(fmt.Errorf("there is no cluster named %q. Choose from: %s", q.Cluster, strings.Join(known, ", "))).shown(note)
	}
	routed := s.routedTo(r.Asker)
	replies := s.askEach(ctx, routed, r)
	if slices.ContainsFunc(replies, func(r reply) bool { return !r.Missing }) {
		return merge(r, q, replies).shown()
	}
	others, note := s.askAllBut(ctx, routed, r)
	return merge(r, q, append(replies, others...)).shown(note)
}

// askAllBut has this cluster answer while NATS is still listing the others.
func (s *Service) askAllBut(ctx context.Context, asked []string, r chat.Request) (replies []reply, note string) {
	var others []reply
	var asking sync.WaitGroup
	asking.Go(func() {
		var known []string
		known, note = s.knownClusters(ctx)
		others = s.askEach(ctx, slices.DeleteFunc(known, func(name string) bool { return name == s.cluster || slices.Contains(asked, name) }), r)
	})
	if !slices.Contains(asked, s.cluster) {
		replies = append(replies, s.askOne(ctx, s.cluster, r))
	}
	asking.Wait()
	replies = append(replies, others...)
	slices.SortFunc(replies, func(a, b reply) int { return strings.Compare(a.cluster, b.cluster) })
	return replies, note
}

// knownClusters lists the clusters in order, with a note if some may be missing.
func (s *Service) knownClusters(ctx context.Context) (names []string, note string) {
	if s.config.Peers != nil {
		ctx, cancel := context.WithTimeout(ctx, listTimeout)
		defer cancel()
		var err error
		if names, err = s.config.Peers.Clusters(ctx); err != nil {
			slog.WarnContext(ctx, "could not list the clusters", "error", err)
			note = "⚠️ NATS didn't answer, so other clusters may be missing from this answer."
		}
	}
	names = append(slices.Clone(names), s.cluster)
	for _, route := range s.config.Settings.Routes {
		if route.Cluster != "" {
			names = append(names, route.Cluster)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), note
}

// routedTo names the clusters that routes send to the asker's channel, or none if any cluster's
// alerts can go there.
func (s *Service) routedTo(asker chat.Asker) []string {
	var names []string
	for _, route := range s.config.Settings.Routes {
		if channel := strings.TrimPrefix(route.Channel, "#"); channel != asker.Channel && channel != asker.ChannelName {
			continue
		}
		if route.Cluster == "" {
			return nil
		}
		if !slices.Contains(names, route.Cluster) {
			names = append(names, route.Cluster)
		}
	}
	return names
}

func (s *Service) askEach(ctx context.Context, clusters []string, r chat.Request) []reply {
	replies := make([]reply, len(clusters))
	var asking sync.WaitGroup
	for i, cluster := range clusters {
		asking.Go(func() { replies[i] = s.askOne(ctx, cluster, r) })
	}
	asking.Wait()
	return replies
}

func (s *Service) askOne(ctx context.Context, cluster string, r chat.Request) (answer reply) {
	defer func() { answer.cluster = cluster }()
	if cluster == s.cluster {
		return s.answerAsker(ctx, r)
	}
	ctx, cancel := context.WithTimeout(ctx, s.config.Settings.Analysis.Budget+forwardSlack)
	defer cancel()
	answer, err := s.forward(ctx, cluster, r)
	if err != nil {
		slog.WarnContext(ctx, "a cluster didn't answer", "cluster", cluster, "error", err)
		return problem(fmt.Errorf("cluster %s didn't answer. Check that its bot is running and can reach NATS", cluster))
	}
	return answer
}
