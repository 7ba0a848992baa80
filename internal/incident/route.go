package incident

import (
	"slices"
	"strings"

	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/config"
	"github.com/whypending/whypending/internal/layout"
)

const (
	channelAnnotation = "whypending.io/channel"
	ownerAnnotation   = "whypending.io/owner"
	ignoreAnnotation  = "whypending.io/ignore"
	maxOwnerLength    = 100
)

// channelOf prefers the annotation's channel, if the settings allow it, to the routes.
func channelOf(c *config.Config, s diagnose.Status) string {
	wanted := strings.TrimPrefix(strings.TrimSpace(s.Annotations[channelAnnotation]), "#")
	for _, allowed := range c.Slack.AllowedChannels {
		if strings.EqualFold(strings.TrimPrefix(allowed, "#"), wanted) {
			return allowed
		}
	}
	return c.ChannelFor(s.Workload.Namespace, s.Labels)
}

func ownerOf(s diagnose.Status) string {
	owner := []rune(strings.TrimSpace(s.Annotations[ownerAnnotation]))
	return string(owner[:min(len(owner), maxOwnerLength)])
}

func ignored(s diagnose.Status) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(strings.TrimSpace(s.Annotations[ignoreAnnotation])))
}

func linksOf(c *config.Config, w diagnose.Workload, cause diagnose.Code) []layout.Link {
	var links []layout.Link
	for _, link := range c.Links {
		links = append(links, layout.Link{Label: link.Title, URL: link.Expand(c.Cluster.Name, w, cause)})
	}
	return links
}

// sharedLinks are those that come out the same for every member of a digest.
func sharedLinks(c *config.Config, members []incident) []layout.Link {
	links := linksOf(c, members[0].Workload, members[0].Finding.Cause)
	for _, m := range members[1:] {
		own := linksOf(c, m.Workload, m.Finding.Cause)
		links = slices.DeleteFunc(links, func(link layout.Link) bool { return !slices.Contains(own, link) })
	}
	return links
}
