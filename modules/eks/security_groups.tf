# All compute carries the group that EKS creates, which opens every path inside the cluster. The control
# plane and EC2 nodes each have one more, so that a rule for one does not open the other.

locals {
  # Not "default", which leaves that name to the user's own sets on these groups and this cluster.
  set_name = "eks-module"

  # False would be a change to a state that has null.
  adopts_rules = var.adopt_existing ? true : null

  # Load balancer controllers fail on a node with two groups that have the cluster's tag.
  group_tags = { for key, value in var.tags : key => value if !startswith(key, "kubernetes.io/cluster/") }

  remote_node_cidrs = flatten(module.inputs.remote_network_config[*].remote_node_networks.cidrs)
  remote_pod_cidrs  = flatten(module.inputs.remote_network_config[*].remote_pod_networks.cidrs)
  remote_cidrs      = concat(local.remote_node_cidrs, local.remote_pod_cidrs)

  limits_egress = length(var.egress_rules[*]) > 0
  exclusive     = local.limits_egress ? ["egress"] : []
  egress_rules  = { for name, rule in merge(var.egress_rules) : "egress_rules.${name}" => merge({ type = "egress", protocol = "tcp" }, rule) if rule != null }

  # A rule that cannot be read counts, so that the provider gets to say what is wrong with it.
  lets_https_out = anytrue([
    for rule in local.egress_rules : try(
      contains(["-1", "all"], lower(rule.protocol)) ? true :
      contains(["tcp", "6"], lower(rule.protocol)) && rule.from_port <= 443 && coalesce(lookup(rule, "to_port", null), rule.from_port) >= 443,
      true,
    )
  ])
}

resource "eksward_security_group_rules" "cluster" {
  security_group_id = eksward_cluster.this.cluster_security_group_id
  name              = local.set_name
  exclusive         = local.exclusive
  adopt_existing    = local.adopts_rules
  allow_disruption  = var.allow_disruption

  # An upgrade can bring open egress back.
  reconcile_on = [eksward_cluster.this.version]

  rules = merge(
    local.egress_rules,
    { inside_cluster = { type = "egress", protocol = "-1", self = true, description = "Inside the cluster" } },
    {
      for name, type in { from_hybrid = "ingress", to_hybrid = "egress" } :
      name => { type = type, protocol = "-1", cidr_blocks = local.remote_cidrs, description = "Hybrid nodes and pods" } if length(local.remote_cidrs) > 0
    },

    # EKS makes this rule. Declaring it brings it back when egress_rules is taken out.
    {
      for name in ["open_egress"] : name => {
        type             = "egress"
        protocol         = "-1"
        cidr_blocks      = ["0.0.0.0/0"]
        ipv6_cidr_blocks = var.ip_family == "ipv6" ? ["::/0"] : []
      } if !local.limits_egress
    },
  )

  lifecycle {
    precondition {
      condition     = !local.limits_egress || local.lets_https_out
      error_message = "egress_rules allows no outbound HTTPS, so nodes could not pull images or call AWS. Add a rule with from_port = 443 to your VPC endpoints and S3's prefix list, or to 0.0.0.0/0."
    }

    precondition {
      condition     = !local.limits_egress || var.endpoint_private_access
      error_message = "egress_rules needs endpoint_private_access = true. Otherwise nodes reach the API over the internet."
    }
  }

  depends_on = [var.egress_depends_on]
}

resource "eksward_security_group" "control_plane" {
  name_prefix = "${var.name}-cluster-"
  vpc_id      = var.vpc_id
  tags        = merge({ Name = "${var.name}-cluster" }, local.group_tags)
}

resource "eksward_security_group_rules" "control_plane" {
  security_group_id = eksward_security_group.control_plane.id
  name              = local.set_name
  adopt_existing    = local.adopts_rules
  allow_disruption  = var.allow_disruption

  rules = merge(
    { for name, rule in var.security_group_additional_rules : "security_group_additional_rules.${name}" => merge({ type = "ingress", protocol = "tcp" }, rule) if rule != null },
    {
      for name in ["api_access_security_group_ids"] : name => {
        type            = "ingress"
        protocol        = "tcp"
        from_port       = 443
        security_groups = var.api_access_security_group_ids
        description     = "Kubernetes API"
      } if length(var.api_access_security_group_ids) > 0
    },
    {
      for name in ["api_access_cidrs"] : name => {
        type             = "ingress"
        protocol         = "tcp"
        from_port        = 443
        cidr_blocks      = [for range in var.api_access_cidrs : range if !strcontains(range, ":")]
        ipv6_cidr_blocks = [for range in var.api_access_cidrs : range if strcontains(range, ":")]
        description      = "Kubernetes API"
      } if length(var.api_access_cidrs) > 0
    },
  )
}

# It exists even without rules, because adding a group later would replace every node.
resource "eksward_security_group" "nodes" {
  name_prefix = "${var.name}-node-"
  vpc_id      = var.vpc_id
  tags        = merge({ Name = "${var.name}-node" }, local.group_tags, local.discovery_tags)
}

resource "eksward_security_group_rules" "nodes" {
  security_group_id = eksward_security_group.nodes.id
  name              = local.set_name
  exclusive         = local.exclusive
  adopt_existing    = local.adopts_rules
  allow_disruption  = var.allow_disruption

  rules = { for name, rule in var.node_security_group_additional_rules : "node_security_group_additional_rules.${name}" => merge({ type = "ingress", protocol = "tcp" }, rule) if rule != null }

  # A group that came from the community module has open egress, which this set revokes.
  depends_on = [var.egress_depends_on]
}
