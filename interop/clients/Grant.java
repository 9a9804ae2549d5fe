import java.util.*;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.common.acl.*;
import org.apache.kafka.common.resource.*;

/** Each argument is USER:MECHANISM:PASSWORD for a SCRAM user, or USER:OPERATION:RESOURCE_TYPE:NAME for an ACL. */
public final class Grant {
    public static void main(String[] args) throws Exception {
        try (var admin = Lab.admin()) {
            for (var argument : args) {
                var words = argument.split(":");
                if (words.length == 3) {
                    var credential = new ScramCredentialInfo(ScramMechanism.fromMechanismName(words[1]), 4096);
                    admin.alterUserScramCredentials(List.of(new UserScramCredentialUpsertion(words[0], credential, words[2]))).all().get();
                } else {
                    var resource = new ResourcePattern(ResourceType.fromString(words[2]), words[3], PatternType.LITERAL);
                    var entry = new AccessControlEntry("User:" + words[0], "*", AclOperation.fromString(words[1]), AclPermissionType.ALLOW);
                    admin.createAcls(List.of(new AclBinding(resource, entry))).all().get();
                }
            }
        }
    }
}
