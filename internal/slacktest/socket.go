package slacktest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

const (
	maxSockets   = 10
	maxAckBytes  = 20_480
	pingInterval = 5 * time.Second
)

type socket struct {
	writing sync.Mutex
	conn    *websocket.Conn
}

type envelope struct {
	Type           string          `json:"type,omitempty"`
	EnvelopeID     string          `json:"envelope_id,omitempty"`
	Payload        json.RawMessage `json:"payload,omitempty"`
	AcceptsPayload bool            `json:"accepts_response_payload,omitempty"`
}

func (k *socket) send(e envelope) error {
	k.writing.Lock()
	defer k.writing.Unlock()
	return k.conn.WriteJSON(e)
}

// Sockets counts the open Socket Mode connections.
func (s *Server) Sockets() (n int) {
	s.locked(func() { n = len(s.sockets) })
	return n
}

// DropSockets cuts every Socket Mode connection without warning.
func (s *Server) DropSockets() {
	s.locked(func() {
		for _, k := range s.sockets {
			_ = k.conn.Close()
		}
		s.sockets = nil
	})
}

func (s *Server) openConnection(call) result {
	if len(s.sockets) >= maxSockets {
		return s.violate("too_many_websockets", errors.New("an app may hold ten sockets"))
	}
	return result{URL: "ws" + strings.TrimPrefix(s.web.URL, "http") + "/socket"}
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = conn.Close() }()
	k := &socket{conn: conn}
	if k.send(envelope{Type: "hello"}) != nil {
		return
	}
	s.locked(func() { s.sockets = append(s.sockets, k) })
	defer s.locked(func() { s.sockets = slices.DeleteFunc(s.sockets, func(other *socket) bool { return other == k }) })
	go s.ping(conn)
	for {
		_, data, err := conn.ReadMessage()
		if err != nil {
			return
		}
		s.locked(func() { s.acknowledge(data) })
	}
}

func (s *Server) ping(conn *websocket.Conn) {
	for conn.WriteControl(websocket.PingMessage, nil, time.Now().Add(patience)) == nil {
		select {
		case <-s.done:
			return
		case <-time.After(pingInterval):
		}
	}
}

func (s *Server) acknowledge(data []byte) {
	var ack envelope
	if err := errors.Join(json.Unmarshal(data, &ack), within("ack bytes", len(data), 0, maxAckBytes-1)); err != nil {
		s.violate("dropped_ack", err)
	} else if waiting := s.acks[ack.EnvelopeID]; waiting != nil {
		delete(s.acks, ack.EnvelopeID)
		waiting <- ack.Payload
	}
}

// deliver sends a payload down any one socket, and returns that of its acknowledgement.
func (s *Server) deliver(kind string, payload []byte) ([]byte, error) {
	e := envelope{Type: kind, Payload: payload, AcceptsPayload: true}
	acked := make(chan []byte, 1)
	var chosen *socket
	s.locked(func() {
		e.EnvelopeID = s.newID("envelope")
		s.acks[e.EnvelopeID] = acked
		if len(s.sockets) > 0 {
			chosen = s.sockets[len(s.origins)%len(s.sockets)]
		}
	})
	if chosen == nil {
		return nil, errors.New("no socket is open")
	}
	if err := chosen.send(e); err != nil {
		return nil, err
	}
	select {
	case ack := <-acked:
		return ack, nil
	case <-time.After(ackDeadline):
		return nil, fmt.Errorf("no acknowledgement within %s", ackDeadline)
	}
}
