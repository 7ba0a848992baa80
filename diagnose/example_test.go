package diagnose_test

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/whypending/whypending/diagnose"
)

func Example() {
	cluster := diagnose.NewCluster()
	cluster.Upsert(&corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "node-a"},
		Status:     corev1.NodeStatus{Allocatable: corev1.ResourceList{"cpu": resource.MustParse("2"), "pods": resource.MustParse("110")}},
	})
	cluster.Upsert(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "indexer"},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name: "app", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("3")}},
		}}},
	})

	answer, err := cluster.Snapshot().Ask(context.Background(), diagnose.Question{Target: "shop/indexer"}, diagnose.Options{Now: time.Now()})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(answer.Reports[0].Summary.Cause)
	// Output: Needs 3000m CPU, more than any node it may use has: the largest, node-a, has 2000m
}
