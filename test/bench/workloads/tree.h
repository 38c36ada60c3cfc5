// The binary trees that the collector's workloads allocate.
#ifndef HEDDLE_BENCH_TREE_H
#define HEDDLE_BENCH_TREE_H

#include <stdlib.h>

#include "heddle/heddle.h"

typedef struct tree {
  struct tree* left;
  struct tree* right;
} tree;

static hd_type tree_type = {.layout = HD_LAYOUT_POINTER_MAP, .name = "tree", .pointer_map = 3};

static inline tree* tree_node(tree* left, tree* right) {
  tree* node = hd_alloc(&tree_type, sizeof(tree));
  if (node == NULL) abort();
  // No barrier: there has been no safepoint since the allocation.
  node->left = left;
  node->right = right;
  return node;
}

static inline tree* tree_build(int depth) {
  if (depth == 0) return tree_node(NULL, NULL);
  tree* left = tree_build(depth - 1);
  return tree_node(left, tree_build(depth - 1));
}

static inline uint64_t tree_count(const tree* node) {
  return node->left == NULL ? 1 : 1 + tree_count(node->left) + tree_count(node->right);
}

static inline tree** tree_array(size_t length) {
  static hd_type type = {
      .layout = HD_LAYOUT_ARRAY, .name = "tree array", .element_map = 1, .element_words = 1};
  tree** array = hd_alloc(&type, length * sizeof(tree*));
  if (array == NULL) abort();
  return array;
}

#endif
