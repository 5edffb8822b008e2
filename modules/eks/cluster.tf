locals {
  auto_mode      = module.inputs.compute_config.enabled
  has_auto_pools = local.auto_mode && length(module.inputs.compute_config.node_pools) > 0

  network      = eksward_cluster.this.kubernetes_network_config[0]
  service_cidr = var.ip_family == "ipv6" ? local.network.service_ipv6_cidr : local.network.service_ipv4_cidr
  issuer_url   = eksward_cluster.this.identity[0].oidc[0].issuer
}

# Nothing here may use the add-ons or the compute: their roles often depend on the cluster's outputs.
resource "eksward_cluster" "this" {
  name                      = var.name
  version                   = var.kubernetes_version
  force_update_version      = var.force_update_version
  role_arn                  = local.cluster_role_arn
  deletion_protection       = var.deletion_protection
  allow_disruption          = var.allow_disruption
  enabled_cluster_log_types = var.enabled_log_types
  tags                      = merge(var.tags, var.cluster_tags)

  bootstrap_self_managed_addons = false

  vpc_config {
    subnet_ids              = coalescelist(var.control_plane_subnet_ids, var.subnet_ids)
    security_group_ids      = concat([eksward_security_group.control_plane.id], var.additional_security_group_ids)
    endpoint_private_access = var.endpoint_private_access
    endpoint_public_access  = var.endpoint_public_access
    public_access_cidrs     = var.endpoint_public_access_cidrs
  }

  access_config {
    authentication_mode = var.authentication_mode

    # EKS insists on it in CONFIG_MAP mode, where nobody else could get in.
    bootstrap_cluster_creator_admin_permissions = var.authentication_mode == "CONFIG_MAP"
  }

  kubernetes_network_config {
    ip_family         = var.ip_family
    service_ipv4_cidr = var.service_ipv4_cidr

    elastic_load_balancing {
      enabled = local.auto_mode
    }
  }

  compute_config {
    enabled       = local.auto_mode
    node_pools    = local.has_auto_pools ? module.inputs.compute_config.node_pools : null
    node_role_arn = local.has_auto_pools ? local.auto_role_arn : null
  }

  storage_config {
    block_storage {
      enabled = local.auto_mode
    }
  }

  dynamic "encryption_config" {
    for_each = module.inputs.encryption_config[*]
    content {
      resources = encryption_config.value.resources

      provider {
        key_arn = local.key_arn
      }
    }
  }

  dynamic "remote_network_config" {
    for_each = module.inputs.remote_network_config[*]
    content {
      remote_node_networks {
        cidrs = local.remote_node_cidrs
      }

      dynamic "remote_pod_networks" {
        for_each = length(local.remote_pod_cidrs) == 0 ? [] : [local.remote_pod_cidrs]
        content {
          cidrs = remote_pod_networks.value
        }
      }
    }
  }

  dynamic "upgrade_policy" {
    for_each = module.inputs.upgrade_policy[*]
    content {
      support_type = upgrade_policy.value.support_type
    }
  }

  dynamic "zonal_shift_config" {
    for_each = module.inputs.zonal_shift_config[*]
    content {
      enabled = zonal_shift_config.value.enabled
    }
  }

  dynamic "control_plane_scaling_config" {
    for_each = module.inputs.control_plane_scaling_config[*]
    content {
      tier = control_plane_scaling_config.value.tier
    }
  }

  timeouts {
    create = module.inputs.timeouts.create
    update = module.inputs.timeouts.update
    delete = module.inputs.timeouts.delete
  }

  lifecycle {
    # After creation the access set moves the mode, with the entries in place.
    ignore_changes = [access_config[0].authentication_mode]

    precondition {
      condition     = module.inputs.encryption_config == null ? true : var.create_kms_key == (module.inputs.encryption_config.provider_key_arn == null)
      error_message = "To use an existing KMS key, set both encryption_config.provider_key_arn and create_kms_key = false. To have the module create the key, set neither. To use an AWS owned key, set encryption_config = null."
    }

    precondition {
      condition     = local.makes_key || var.kms_key_policy == null
      error_message = "kms_key_policy is only for a key that the module creates. Remove kms_key_policy."
    }

    precondition {
      condition = alltrue([
        var.create_iam_role || (length(var.iam_role_additional_policies) == 0 && var.iam_role_permissions_boundary == null),
        var.create_node_iam_role || (length(var.node_iam_role_additional_policies) == 0 && var.node_iam_role_permissions_boundary == null),
      ])
      error_message = "The module does not change an existing role that you supply. Remove the additional_policies and permissions_boundary inputs for that role, and set them where the role is created."
    }

    precondition {
      condition     = !local.auto_mode || var.create_node_iam_role == (module.inputs.compute_config.node_role_arn == null)
      error_message = "To use an existing role for Auto Mode's nodes, set both compute_config.node_role_arn and create_node_iam_role = false. To have the module create the role, set neither."
    }
  }

  depends_on = [aws_cloudwatch_log_group.this, aws_iam_role_policy.secrets]
}

resource "aws_cloudwatch_log_group" "this" {
  count = var.create_cloudwatch_log_group ? 1 : 0

  name              = "/aws/eks/${var.name}/cluster"
  retention_in_days = var.cloudwatch_log_group_retention_in_days
  kms_key_id        = var.cloudwatch_log_group_kms_key_id
  tags              = var.tags
}
