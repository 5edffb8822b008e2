locals {
  system = split("_", var.group.ami_type)[0]

  # Bottlerocket keeps its system on a small first disk, whose size the image decides.
  default_sizes = {
    AL2023       = { "/dev/xvda" = coalesce(var.group.disk_size, 20) }
    BOTTLEROCKET = { "/dev/xvda" = null, "/dev/xvdb" = coalesce(var.group.disk_size, 20) }
    WINDOWS      = { "/dev/sda1" = coalesce(var.group.disk_size, 50) }
  }[local.system]
  default_disk = { volume_size = null, volume_type = "gp3", iops = null, throughput = null, encrypted = true, kms_key_id = null, delete_on_termination = true }
  disks = merge(
    { for device in keys(local.default_sizes) : device => local.default_disk },
    { for it in var.group.block_device_mappings : it.device_name => it.ebs },
  )
}

resource "aws_launch_template" "this" {
  name_prefix            = length(var.key) < 2 ? "${var.key}-nodes-" : "${var.key}-" # at least three characters
  update_default_version = true
  image_id               = var.self_managed == null ? var.image_id : coalesce(var.image_id, "resolve:ssm:${local.image_parameter}")
  instance_type          = var.self_managed == null ? null : var.self_managed.instance_type
  key_name               = var.group.key_name
  vpc_security_group_ids = concat(var.security_group_ids, var.group.vpc_security_group_ids)
  user_data              = local.user_data == "" ? null : base64encode(local.user_data)
  tags                   = var.tags

  metadata_options {
    http_endpoint               = "enabled"
    http_protocol_ipv6          = var.cluster.ip_family == "ipv6" ? "enabled" : null
    http_tokens                 = var.group.metadata_options.http_tokens
    http_put_response_hop_limit = var.group.metadata_options.http_put_response_hop_limit
    instance_metadata_tags      = var.group.metadata_options.instance_metadata_tags
  }

  dynamic "monitoring" {
    for_each = var.group.enable_monitoring ? [true] : []
    content {
      enabled = true
    }
  }

  dynamic "iam_instance_profile" {
    for_each = var.self_managed[*]
    content {
      arn = iam_instance_profile.value.instance_profile_arn
    }
  }

  dynamic "block_device_mappings" {
    for_each = local.disks
    iterator = disk
    content {
      device_name = disk.key

      ebs {
        volume_size           = disk.value.volume_size != null ? disk.value.volume_size : lookup(local.default_sizes, disk.key, null)
        volume_type           = disk.value.volume_type
        iops                  = disk.value.iops
        throughput            = disk.value.throughput
        encrypted             = disk.value.encrypted
        kms_key_id            = disk.value.kms_key_id
        delete_on_termination = disk.value.delete_on_termination
      }
    }
  }

  dynamic "tag_specifications" {
    for_each = ["instance", "volume", "network-interface"]
    content {
      resource_type = tag_specifications.value
      tags          = merge({ Name = var.name }, var.tags)
    }
  }

  lifecycle {
    precondition {
      condition     = !local.joins_itself || !can(regex("(?m)^\\s*(${local.clashing_toml})", var.group.bootstrap_extra_args))
      error_message = "${var.input}.bootstrap_extra_args would produce invalid TOML. The module appends this text to its own [settings.kubernetes] table. Put the keys for that table first, with no table header. Give every other table a header. Set labels and taints in only one place."
    }
  }
}
