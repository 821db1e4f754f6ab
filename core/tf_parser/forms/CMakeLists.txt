thaw_library(thaw_tf_forms USES thaw_base thaw_ir)
