variable "input" {
  description = "The node group's path in the module's inputs, for error messages."
  type        = string
}

variable "key" {
  description = "The node group's key, which is the prefix of the launch template's name."
  type        = string
}

variable "name" {
  description = "The name of the node group's instances."
  type        = string
}

variable "group" {
  description = "The settings that managed and self-managed node groups have in common."
  type = object({
    ami_type               = string
    key_name               = string
    enable_monitoring      = bool
    vpc_security_group_ids = list(string)
    disk_size              = number
    block_device_mappings = map(object({
      device_name = string
      ebs = object({
        volume_size           = number
        volume_type           = string
        iops                  = number
        throughput            = number
        encrypted             = bool
        kms_key_id            = string
        delete_on_termination = bool
      })
    }))
    metadata_options        = object({ http_tokens = string, http_put_response_hop_limit = number, instance_metadata_tags = string })
    labels                  = map(string)
    taints                  = map(object({ key = string, value = string, effect = string }))
    cloudinit_pre_nodeadm   = list(object({ content = string, content_type = string }))
    cloudinit_post_nodeadm  = list(object({ content = string, content_type = string }))
    bootstrap_extra_args    = string
    pre_bootstrap_user_data = string
  })

  validation {
    condition     = can(regex("^(AL2023_(x86|ARM)_64_[A-Z]+|BOTTLEROCKET_(x86|ARM)_64(_NVIDIA)?(_FIPS)?|WINDOWS_(CORE|FULL)_[0-9]{4}_x86_64)$", var.group.ami_type))
    error_message = "${var.input}.ami_type must be an AL2023, Bottlerocket or Windows type, such as AL2023_ARM_64_STANDARD. With ami_id, give the type that the image is built on."
  }

  validation {
    condition     = alltrue([for it in var.group.taints : it.key != null && contains(["NO_SCHEDULE", "PREFER_NO_SCHEDULE", "NO_EXECUTE"], coalesce(it.effect, "none"))])
    error_message = "Each of ${var.input}.taints needs a key, and an effect of NO_SCHEDULE, PREFER_NO_SCHEDULE or NO_EXECUTE."
  }

  validation {
    condition     = alltrue([for it in var.group.block_device_mappings : it.device_name != null])
    error_message = "Each of ${var.input}.block_device_mappings needs a device_name."
  }

  validation {
    condition     = alltrue([for it in concat(var.group.cloudinit_pre_nodeadm, var.group.cloudinit_post_nodeadm) : it.content != null])
    error_message = "Each part of ${var.input}.cloudinit_pre_nodeadm and cloudinit_post_nodeadm needs its content."
  }

  validation {
    condition = alltrue([
      startswith(var.group.ami_type, "AL2023") || length(concat(var.group.cloudinit_pre_nodeadm, var.group.cloudinit_post_nodeadm)) == 0,
      startswith(var.group.ami_type, "BOTTLEROCKET") || var.group.bootstrap_extra_args == "",
      startswith(var.group.ami_type, "WINDOWS") || var.group.pre_bootstrap_user_data == "",
    ])
    error_message = "${var.input} has user data that its ami_type would ignore. AL2023 takes cloudinit_pre_nodeadm and cloudinit_post_nodeadm, Bottlerocket takes bootstrap_extra_args, and Windows takes pre_bootstrap_user_data."
  }
}

variable "cluster" {
  description = "The cluster details that a node needs in order to join."
  type = object({
    name                  = string
    endpoint              = string
    certificate_authority = string
    service_cidr          = string
    ip_family             = string
  })
}

variable "security_group_ids" {
  description = "The security groups that every node gets."
  type        = list(string)
}

variable "image_id" {
  description = "The id of a custom machine image."
  type        = string
}

variable "self_managed" {
  description = "The settings that EKS supplies for a managed node group, and that a self-managed node group must set itself. Null for a managed node group."
  type        = object({ kubernetes_version = string, instance_type = string, instance_profile_arn = string })
  default     = null
}

variable "tags" {
  description = "Tags of the template, and of instances and their volumes and interfaces."
  type        = map(string)
}
