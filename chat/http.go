package chat

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/slack-go/slack"
)

// maxBody is several times a click's payload, which repeats the clicked message.
const maxBody = 1 << 20

// HTTPHandler serves POST /slack/commands and /slack/interactions. A request that isn't signed
// with the secret, or was signed over five minutes ago, gets 401.
func (l *Listener) HTTPHandler(signingSecret string) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /slack/commands", signed(signingSecret, func(r *http.Request) (ack, error) {
		command, err := slack.SlashCommandParse(r)
		if err != nil || r.PostForm.Has("ssl_check") {
			return ack{}, err
		}
		return l.command(r.Context(), &command), nil
	}))
	mux.Handle("POST /slack/interactions", signed(signingSecret, func(r *http.Request) (ack, error) {
		interaction, err := slack.InteractionCallbackParse(r)
		if err != nil {
			return ack{}, err
		}
		return l.interaction(r.Context(), &interaction), nil
	}))
	return mux
}

func signed(secret string, serve func(*http.Request) (ack, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, status := verifiedBody(w, r, secret)
		if status != http.StatusOK {
			// Never slack-go's own text, which can hold the right signature.
			http.Error(w, http.StatusText(status), status)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		reply, err := serve(r)
		if err != nil {
			http.Error(w, "the body is not a Slack payload", http.StatusBadRequest)
		} else if !reply.empty() {
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(reply) // Slack has hung up if this fails.
		}
	}
}

func verifiedBody(w http.ResponseWriter, r *http.Request, secret string) ([]byte, int) {
	if r.ContentLength > maxBody {
		return nil, http.StatusRequestEntityTooLarge
	}
	verifier, err := slack.NewSecretsVerifier(r.Header, secret)
	if err != nil {
		return nil, http.StatusUnauthorized
	}
	body, err := io.ReadAll(io.TeeReader(http.MaxBytesReader(w, r.Body, maxBody), &verifier))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, http.StatusRequestEntityTooLarge
	}
	if err != nil || verifier.Ensure() != nil {
		return nil, http.StatusUnauthorized
	}
	return body, http.StatusOK
}
