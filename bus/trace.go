package bus

import (
	"context"
	"strings"

	"github.com/nats-io/nats.go"
	"go.opentelemetry.io/otel/propagation"
)

// newMessage carries ctx's trace in W3C headers, in lower case because NATS keeps case.
func newMessage(ctx context.Context, subject string, data []byte) *nats.Msg {
	message := nats.NewMsg(subject)
	message.Data = data
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	for name, value := range carrier {
		message.Header.Set(name, value)
	}
	return message
}

// withTrace reads any case, since some servers rewrite the header's name.
func withTrace(ctx context.Context, header nats.Header) context.Context {
	carrier := propagation.MapCarrier{}
	for name := range header {
		carrier[strings.ToLower(name)] = header.Get(name)
	}
	return propagation.TraceContext{}.Extract(ctx, carrier)
}
